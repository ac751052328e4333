#include "target/arch/x86_64/jump_slots.h"

#include <algorithm>
#include <bit>

namespace padlens::x86_64 {
namespace {

constexpr uint8_t kNoOperation = 0x90;
constexpr uint8_t kCodeSegment = 0x2e;  // Like a REX prefix, it has no effect on this jump.
// With this prefix the slot's address wraps at 4 GiB. Only so can a program at a fixed, low address
// use a negative displacement.
constexpr uint8_t kAddress32 = 0x67;
constexpr size_t kMostPrefixes = 3;
constexpr size_t kOpcodeSize = 2;
constexpr size_t kDisplacementSize = 4;
constexpr uint64_t kGiB = uint64_t{1} << 30;

// One way to write the jump over an instruction: with this many prefixes.
class Encoding {
 public:
  Encoding(uint64_t address, ByteView code, size_t length, size_t prefixes)
      : address_(address),
        code_(code),
        length_(length),
        prefixes_(prefixes),
        own_bytes_(std::min(length - prefixes - kOpcodeSize, kDisplacementSize)),
        wraps_(prefixes > 0 && own_bytes_ < kDisplacementSize && address < 2 * kGiB) {
    // Past the end of a function there may be anything, so where decoding fails every byte counts.
    for (size_t at = length; at < std::min(size(), code.size());) {
      later_starts_.push_back(at);
      const std::optional<Instruction> instruction = Instruction::decode(code.subspan(at));
      at += instruction ? instruction->length : 1;
    }
  }

  size_t size() const { return prefixes_ + kOpcodeSize + kDisplacementSize; }
  uint64_t slot_choices() const { return uint64_t{1} << 8 * own_bytes_; }
  // A set has a bit for each later instruction that starts among the borrowed bytes.
  unsigned breakpoint_sets() const { return 1U << later_starts_.size(); }

  // The prefixes and the opcode. GDB steps over a breakpoint by running a copy of the instruction,
  // and understands it only if a REX prefix is the last.
  std::vector<uint8_t> start() const {
    std::vector<uint8_t> bytes(prefixes_, kCodeSegment);
    if (prefixes_ == 1 && (code_[0] & 0xf0) == 0x40) bytes[0] = code_[0];
    if (wraps_) bytes.back() = kAddress32;
    bytes.push_back(0xff);
    bytes.push_back(0x25);
    return bytes;
  }

  std::vector<uint8_t> bytes_for(uint64_t slot) const {
    std::vector<uint8_t> bytes = start();
    for (size_t i = 0; i < own_bytes_; ++i) bytes.push_back((slot - (address_ + size())) >> 8 * i);
    bytes.resize(length_, kNoOperation);
    return bytes;
  }

  uint64_t first_slot(unsigned breakpoints) const {
    std::array<uint8_t, kDisplacementSize> bytes{};
    if (own_bytes_ == kDisplacementSize) bytes.back() = 0x80;
    for (size_t i = own_bytes_; i < bytes.size(); ++i)
      bytes.at(i) = code_[length_ + i - own_bytes_];
    for (size_t i = 0; i < later_starts_.size(); ++i) {
      if ((breakpoints >> i & 1) != 0)
        bytes.at(later_starts_[i] - length_ + own_bytes_) = kBreakpoint;
    }
    const uint64_t slot = address_ + size() + std::bit_cast<int32_t>(bytes);
    return wraps_ ? static_cast<uint32_t>(slot) : slot;
  }

  // But for breakpoints. The loader or another tool may have changed the code.
  bool is_as_in_file(ByteView live) const {
    for (size_t at = 0; at < live.size(); ++at) {
      const bool is_start = at == 0 || std::ranges::count(later_starts_, at) > 0;
      if (live[at] != code_[at] && (!is_start || live[at] != kBreakpoint)) return false;
    }
    return true;
  }

 private:
  uint64_t address_;
  ByteView code_;
  size_t length_;
  size_t prefixes_;
  size_t own_bytes_;  // Of the displacement: those that lie inside the instruction.
  bool wraps_;
  std::vector<size_t> later_starts_;
};

// A breakpoint on the lowest byte of a displacement may move the slot by less than its size.
bool overlap_each_other(std::vector<int64_t> twins) {
  std::ranges::sort(twins);
  return std::ranges::adjacent_find(twins, [](int64_t low, int64_t high) {
           return high != low && high - low < 8;
         }) != twins.end();
}

}  // namespace

JumpSlots::JumpSlots(std::span<const Region> regions, uint64_t program_break, size_t most_pages)
    : most_pages_(most_pages) {
  for (const AddressRange gap : free_ranges(regions)) gaps_[gap.begin] = gap.end;
  // The heap starts at a random place in the GiB above the program. All of that is left free, so
  // that the same functions are hooked in every run.
  uint64_t program_end = 0;
  for (const Region& region : regions) {
    if (region.range.end <= program_break && region.name != "[heap]")
      program_end = region.range.end;
  }
  constexpr uint64_t kLeastHeap = 16 << 20;
  reserve({program_end, std::max(program_end + kGiB, program_break / kPage * kPage) + kLeastHeap});
  heaps_way_ = {program_end, program_end + (2 * kGiB)};
}

void JumpSlots::reserve(AddressRange range) {
  std::map<uint64_t, uint64_t> left;
  for (const auto& [begin, end] : gaps_) {
    if (begin < range.begin) left[begin] = std::min(end, range.begin);
    if (end > range.end) left[std::max(begin, range.end)] = end;
  }
  gaps_ = std::move(left);
}

bool JumpSlots::is_free_page(uint64_t page) const {
  if (pages_.contains(page)) return true;
  const auto after = gaps_.upper_bound(page);
  return pages_.size() < most_pages_ && after != gaps_.begin() && page < std::prev(after)->second;
}

void JumpSlots::claim(uint64_t slot) {
  for (const uint64_t byte : {slot, slot + 7}) {
    used_words_.insert(byte / 8);
    pages_.insert(byte / kPage * kPage);
  }
}

// The first slot from `start` to the end of its page that is free, with all its twins.
std::optional<uint64_t> JumpSlots::find_slot_from(const Window& window, uint64_t start) const {
  if (start - window.first >= window.size) return std::nullopt;
  const uint64_t end = std::min(window.first + window.size, (start / kPage + 1) * kPage);
  for (uint64_t slot = window.size > 1 ? (start + 7) / 8 * 8 : start; slot < end; slot += 8) {
    bool is_used = false;
    for (const int64_t twin : window.twins) {
      for (const uint64_t byte : {slot + twin, slot + twin + 7}) {
        if (!is_free_page(byte / kPage * kPage)) return std::nullopt;
        is_used = is_used || used_words_.contains(byte / 8);
      }
    }
    if (!is_used) return slot;
  }
  return std::nullopt;
}

// Code is hooked in rising order, so the windows for the same borrowed bytes slide upwards. A page
// at the top of one therefore serves the most later jumps.
std::optional<uint64_t> JumpSlots::find_slot(const Window& window, uint64_t near) {
  constexpr int kMostPagesTried = 64;
  uint64_t& last = last_slots_[window.borrowed];
  std::optional<uint64_t> slot = find_slot_from(window, last);
  uint64_t top = window.first + window.size;
  if (near - window.first < window.size) top = near;
  for (int tried = 0; !slot && tried < kMostPagesTried && top > window.first; ++tried) {
    const auto after = gaps_.lower_bound(top);
    if (after == gaps_.begin()) break;
    top = (std::min(top, std::prev(after)->second) - 1) / kPage * kPage;
    slot = find_slot_from(window, std::max(top, window.first));
  }
  if (slot) last = *slot;
  return slot;
}

std::optional<Jump> JumpSlots::place(uint64_t address, ByteView code, ByteView live, Reach reach) {
  const size_t length = Instruction::decode(code).value().length;
  for (size_t prefixes = 0; prefixes + kOpcodeSize <= length && prefixes <= kMostPrefixes;
       ++prefixes) {
    const Encoding encoding(address, code, length, prefixes);
    const size_t extent = std::max(length, encoding.size());
    if (extent > std::min(code.size(), live.size())) break;
    const auto neighbour = jump_bytes_.lower_bound(address + extent);
    if (neighbour != jump_bytes_.begin() && std::prev(neighbour)->second > address) break;
    if (!encoding.is_as_in_file(live.first(extent))) break;
    // A debugger that has a breakpoint here will put the first byte back as it found it.
    if (live[0] != code[0] && encoding.start().front() != code[0]) continue;

    Window window{.first = encoding.first_slot(0), .size = encoding.slot_choices()};
    window.borrowed = window.first - address;
    for (unsigned breakpoints = 0; breakpoints < encoding.breakpoint_sets(); ++breakpoints)
      window.twins.push_back(static_cast<int64_t>(encoding.first_slot(breakpoints) - window.first));
    if (overlap_each_other(window.twins)) continue;
    if (reach == Reach::kClearOfHeap && heaps_way_.contains(window.first)) continue;
    // A window that starts below address zero is of use only from there on.
    if (window.first + window.size < window.first) window.size += std::exchange(window.first, 0);
    const std::optional<uint64_t> slot = find_slot(window, address);
    if (!slot) continue;

    Jump jump{.address = address, .bytes = encoding.bytes_for(*slot)};
    if (jump.bytes[0] == code[0]) {
      jump.bytes.erase(jump.bytes.begin());
      ++jump.address;
    }
    for (const int64_t twin : window.twins) claim(jump.slots.emplace_back(*slot + twin));
    jump_bytes_[address] = address + extent;
    return jump;
  }
  return std::nullopt;
}

}  // namespace padlens::x86_64
