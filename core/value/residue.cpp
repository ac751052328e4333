#include "value/residue.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

namespace padlens {
namespace {

bool is_letter_like(uint8_t byte) {
  return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t';
}

// Where an address can point whose bytes from `unknown_bytes` up are `known`.
std::optional<std::string> pointer_target(uint64_t known, unsigned unknown_bytes,
                                          AddressSpace& space) {
  const uint64_t low = known << (8 * unknown_bytes);
  if (unknown_bytes == 0) {
    const Place place = space.place_of(low);
    return place != Place::kUnmapped ? std::optional(std::string(name_of(place))) : std::nullopt;
  }
  const uint64_t high = low + ((uint64_t{1} << (8 * unknown_bytes)) - 1);
  std::set<Place> places;
  for (const Region& region : space.memory().regions()) {
    if (region.range.begin <= high && region.range.end > low && places.size() < 2)
      places.insert(space.place_of(region));
  }
  if (places.empty()) return std::nullopt;
  return places.size() == 1 ? std::string(name_of(*places.begin())) : "";
}

// Where an address can point whose bytes 1 to 3 are `middle`, as after a char and before an int.
// Only a program's small mappings are rare enough among those bytes to mean something.
std::optional<std::string> target_by_middle(uint64_t middle, AddressSpace& space) {
  constexpr uint64_t kSmall = 1 << 20;
  uint64_t budget = 32 * kSmall;
  for (const Region& region : space.memory().regions()) {
    if (region.range.size() > std::min(2 * kSmall, budget)) continue;
    budget -= region.range.size();
    if ((((middle << 8) - region.range.begin) & UINT32_MAX) < region.range.size())
      return std::string(name_of(space.place_of(region)));
  }
  return std::nullopt;
}

// A hole at the top of an aligned word keeps the telling part of a pointer that was there.
std::optional<std::string> as_pointer(ByteView bytes, uint64_t address, const Target& target,
                                      AddressSpace& space) {
  const uint64_t word = target.pointer_size;
  for (uint64_t start = address / word * word; start < address + bytes.size(); start += word) {
    const uint64_t from = std::max(start, address);
    const uint64_t to = std::min<uint64_t>(start + word, address + bytes.size());
    const ByteView part = bytes.subspan(from - address, to - from);
    const bool has_top = target.order == ByteOrder::kLittle ? to == start + word : from == start;
    const auto known = static_cast<uint64_t>(read_unsigned(part, target.order));
    if (word == 8 && target.order == ByteOrder::kLittle && from == start + 1 && to == start + 4) {
      if (const auto place = target_by_middle(known, space))
        return fmt::format("part of a {} pointer", *place);
    }
    // Small numbers and single bytes would match some mapping by chance.
    if (!has_top || known < (part.size() == word ? 0x10000 : 0x1000) || part.size() < 3) continue;
    const bool is_whole = part.size() == word;
    if (const auto place = pointer_target(known, word - part.size(), space)) {
      const std::string kind = place->empty() ? "pointer" : *place + " pointer";
      return is_whole ? fmt::format("{} {:#x}", kind, known) : "part of a " + kind;
    }
  }
  return std::nullopt;
}

std::optional<std::string> as_fill(ByteView bytes) {
  if (bytes.size() >= 2 && std::ranges::count(bytes, bytes[0]) == std::ssize(bytes))
    return fmt::format("fill 0x{:02x}", bytes[0]);
  const std::string digits = hex(bytes.first(std::min<size_t>(bytes.size(), 16)));
  for (const uint32_t pattern : {0xdeadbeefU, 0xbaadf00dU, 0xfeeefeeeU, 0xdeadc0deU, 0xcafebabeU}) {
    for (const uint32_t in_memory : {pattern, __builtin_bswap32(pattern)}) {
      if (bytes.size() >= 3 &&
          fmt::format("{0:08x}{0:08x}{0:08x}{0:08x}{0:08x}", in_memory).find(digits) % 2 == 0) {
        return fmt::format("fill {:#x}", pattern);
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> as_text(ByteView bytes) {
  std::string_view longest;
  size_t other_bytes = 0;
  for (auto at = bytes.begin(); at != bytes.end();) {
    const auto end = std::find_if_not(at, bytes.end(), is_letter_like);
    if (end - at > std::ssize(longest)) longest = as_chars({at, end});
    if (end == bytes.end()) break;
    other_bytes += *end != 0 ? 1 : 0;
    at = end + 1;
  }
  // Among other bytes, a few letters in a row happen by chance.
  constexpr size_t kShown = 64;
  if (longest.size() < (other_bytes == 0 ? 3 : 6)) return std::nullopt;
  return fmt::format("text {}{}", quoted_text(longest.substr(0, kShown)),
                     longest.size() > kShown ? "..." : "");
}

// How many bytes have a bit of their mask set. The compiler makes vector code of both inner loops.
uint64_t count_masked(ByteView bytes, const Mask& mask) {
  constexpr size_t kBlock = 4096;
  uint64_t total = 0;
  for (size_t first = 0; first < bytes.size(); first += kBlock) {
    const size_t last = std::min(first + kBlock, bytes.size());
    uint8_t any = 0;
    for (size_t i = first; i < last; ++i) any |= bytes[i] & mask[i];
    uint16_t count = 0;
    for (size_t i = first; i < (any != 0 ? last : first); ++i)
      count += (bytes[i] & mask[i]) != 0 ? 1 : 0;
    total += count;
  }
  return total;
}

}  // namespace

Residue classify_residue(Slice slice, BitRange range, const Target& target,
                         std::optional<uint64_t> address, AddressSpace* space) {
  bool dirty = false;
  bool unavailable = false;
  for (size_t i = 0; i < slice.bytes.size(); ++i) {
    const uint8_t bits = bits_in_byte(range, range.first_byte() + i, target.order);
    dirty |= (slice.bytes[i] & bits & ~slice.missing[i]) != 0;
    unavailable |= (slice.missing[i] & bits) != 0;
  }
  if (!dirty) return unavailable ? Residue{Residue::Kind::kUnavailable, "unavailable"} : Residue{};
  constexpr size_t kExamined = 4096;
  const size_t skip = std::min<size_t>(range.offset.spare_bits() != 0 ? 1 : 0, slice.bytes.size());
  ByteView whole = slice.bytes.subspan(skip);
  if (!whole.empty() && range.end().spare_bits() != 0) whole = whole.first(whole.size() - 1);
  whole = whole.first(std::min(whole.size(), kExamined));
  if (unavailable || whole.empty() || std::ranges::count(whole, 0) == std::ssize(whole))
    return {Residue::Kind::kOther, "not zero"};
  if (auto fill = as_fill(whole)) return {Residue::Kind::kFill, std::move(*fill)};
  auto text = as_text(whole);
  auto pointer = address && space != nullptr ? as_pointer(whole, *address + skip, target, *space)
                                             : std::nullopt;
  // A pointer's six bytes can all be letters, but then the text is no longer than they are.
  if (pointer && (!text || text->size() <= std::string_view("text \"123456\"").size()))
    return {Residue::Kind::kPointer, std::move(*pointer)};
  if (text) return {Residue::Kind::kText, std::move(*text)};
  return {Residue::Kind::kOther, "not zero"};
}

Residue residue_in(BitRange hole, const Object& object, const Target* target) {
  Residue found;
  for (Bits at = hole.offset; at < hole.end() && !found.is_dirty();) {
    const BitRange part = BitRange::between(
        at, std::min(hole.end(), Bits::of_bytes(at.floor_bytes() + Content::kWindow)));
    Residue next = classify_residue(object.content->slice(part), part,
                                    target != nullptr ? *target : *object.type->target,
                                    object.address_of(part.offset), object.space);
    if (next.kind > found.kind) found = std::move(next);
    at = part.end();
  }
  return found;
}

std::optional<Member> flexible_member(const Type& type) {
  const Record* record = type.as_record();
  if (record == nullptr || record->members.empty() || !record->members.back().is_field())
    return std::nullopt;
  const Member& last = record->members.back();
  if (last.type->is(Kind::kArray) && last.size.is_zero()) return last;
  std::optional<Member> inner = flexible_member(*last.type);
  if (inner) inner->offset += last.offset;
  return inner;
}

Bits flexible_start(const Type& type) {
  const std::optional<Member> member = flexible_member(type);
  return member ? member->offset : type.bits();
}

PaddingTally tally_padding(const Object& object, BitRange range, Coverage& coverage) {
  PaddingTally tally;
  if (!object.content || object.type->padding_bits.is_zero()) return tally;
  const uint64_t end = std::min(range.end(), flexible_start(*object.type)).ceil_bytes();
  // The windows of an array take whole elements, so that one mask serves them all.
  const Type& type = object.type->bare();
  const uint64_t stride = type.kind == Kind::kArray && !type.is_vector ? type.innermost().size : 0;
  const bool is_periodic = stride != 0 && stride <= Content::kWindow;
  const uint64_t window = is_periodic ? Content::kWindow / stride * stride : Content::kWindow;
  Mask padding;
  for (uint64_t first = range.first_byte(); first < end; first += window) {
    const uint64_t count = std::min(window, end - first);
    if (!is_periodic || padding.empty())
      padding = coverage.masks(*object.type, first, count).padding;
    const Slice slice = object.content->slice(first, count);

    const uint64_t unavailable = count_masked(slice.missing, padding);
    uint64_t dirty = count_masked(slice.bytes, padding);
    const auto is_dirty = [&](uint64_t i) {
      return (slice.bytes[i] & padding[i] & ~slice.missing[i]) != 0;
    };
    if (unavailable != 0)
      dirty = std::ranges::count_if(std::views::iota(uint64_t{0}, count), is_dirty);
    for (uint64_t i = 0; dirty != 0 && !tally.first_dirty_byte; ++i) {
      if (is_dirty(i)) tally.first_dirty_byte = first + i;
    }
    tally.dirty_bytes += dirty;
    tally.unavailable_bytes += unavailable;
  }
  return tally;
}

}  // namespace padlens
