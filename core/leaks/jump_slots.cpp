#include "leaks/jump_slots.h"

#include <algorithm>

namespace padlens {
namespace {

constexpr uint8_t kBreakpoint = 0xcc;
constexpr uint8_t kRexW = 0x48;  // It has no effect on this jump.
// With this prefix the slot's address wraps at 4 GiB. Only so can a program at a fixed, low address
// use a negative displacement.
constexpr uint8_t kAddress32 = 0x67;
constexpr size_t kOpcodeSize = 2;
constexpr size_t kDisplacementSize = 4;
constexpr uint64_t kGiB = uint64_t{1} << 30;

// The offsets in `code` at which instructions start, short of `end`. Past the end of a function
// there may be anything, so where decoding fails every byte counts.
std::vector<size_t> instruction_starts(ByteView code, size_t from, size_t end) {
  std::vector<size_t> starts;
  while (from < end) {
    starts.push_back(from);
    const std::optional<Instruction> instruction = Instruction::decode(code.subspan(from));
    from += instruction ? instruction->length : 1;
  }
  return starts;
}

bool is_as_in_file(ByteView code, ByteView live, size_t length, std::span<const size_t> starts) {
  for (size_t at = 0; at < code.size(); ++at) {
    const bool may_have_breakpoint =
        at == 0 || (at >= length && std::ranges::count(starts, at) > 0);
    if (live[at] != code[at] && (!may_have_breakpoint || live[at] != kBreakpoint)) return false;
  }
  return true;
}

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
  constexpr uint64_t kLowestAddress = 64 << 10;
  uint64_t floor = kLowestAddress;
  for (const Region& region : regions) {
    // The gap under the main stack is for the stack to grow into.
    if (region.name == "[stack]") break;
    if (region.range.begin > floor) gaps_[floor] = region.range.begin;
    floor = std::max(floor, region.range.end);
  }
  // The same goes for the heap, as far as a jump reaches. A program at a fixed address has almost
  // nothing below it, so there slots may lie above the heap's first GiB.
  const uint64_t heap = program_break / kPage * kPage;
  reserve({heap, heap + (heap < 4 * kGiB ? kGiB : 4 * kGiB)});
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

std::optional<Jump> JumpSlots::place(uint64_t address, ByteView code, ByteView live) {
  constexpr size_t kFullSize = kOpcodeSize + kDisplacementSize;
  const size_t length = Instruction::decode(code).value().length;
  for (size_t prefixes = length - std::min(length, kFullSize); prefixes + kOpcodeSize <= length;
       ++prefixes) {
    const size_t size = prefixes + kFullSize;
    const size_t own = length - prefixes - kOpcodeSize;  // Bytes of displacement that are ours.
    if (size > std::min(code.size(), live.size())) break;
    const auto neighbour = jump_bytes_.lower_bound(address + size);
    if (neighbour != jump_bytes_.begin() && std::prev(neighbour)->second > address) break;
    const std::vector<size_t> starts = instruction_starts(code, length, size);
    if (!is_as_in_file(code.first(size), live, length, starts)) break;

    std::vector<uint8_t> bytes(prefixes, kRexW);
    if (prefixes > 0 && (code[0] & 0xf0) == 0x40) bytes[0] = code[0];
    const bool wraps = prefixes > 0 && own < kDisplacementSize && address < 2 * kGiB;
    if (wraps) bytes.back() = kAddress32;
    bytes.insert(bytes.end(), {0xff, 0x25});
    // A debugger will put the first byte back as it found it.
    if (live[0] != code[0] && bytes[0] != code[0]) continue;

    const uint64_t end = address + size;
    const auto first_slot = [&](unsigned breakpoints) -> uint64_t {
      uint32_t displacement = own == kDisplacementSize ? uint32_t{1} << 31 : 0;
      for (size_t at = length; at < size; ++at) {
        const auto start = std::ranges::find(starts, at);
        const bool is_hit =
            start != starts.end() && (breakpoints >> (start - starts.begin()) & 1) != 0;
        displacement |= uint32_t{is_hit ? kBreakpoint : code[at]}
                        << 8 * (at - prefixes - kOpcodeSize);
      }
      return wraps ? static_cast<uint32_t>(end + displacement)
                   : end + static_cast<int32_t>(displacement);
    };
    Window window{.first = first_slot(0), .size = uint64_t{1} << 8 * own};
    window.borrowed = window.first - end + own;
    for (unsigned breakpoints = 0; breakpoints < 1U << starts.size(); ++breakpoints)
      window.twins.push_back(static_cast<int64_t>(first_slot(breakpoints) - window.first));
    if (overlap_each_other(window.twins)) continue;
    // A window that starts below address zero is of use only from there on.
    if (window.first + window.size < window.first) window.size += std::exchange(window.first, 0);
    const std::optional<uint64_t> slot = find_slot(window, address);
    if (!slot) continue;

    for (size_t i = 0; i < own; ++i) bytes.push_back((*slot - end) >> 8 * i);
    Jump jump{.address = address, .bytes = std::move(bytes)};
    if (jump.bytes[0] == code[0]) {
      jump.bytes.erase(jump.bytes.begin());
      ++jump.address;
    }
    for (const int64_t twin : window.twins) claim(jump.slots.emplace_back(*slot + twin));
    jump_bytes_[address] = end;
    return jump;
  }
  return std::nullopt;
}

}  // namespace padlens
