#include "analysis/value_diff.h"

#include <fmt/format.h>

#include "analysis/member_path.h"
#include "analysis/unused.h"
#include "analysis/value_text.h"
#include "support/error.h"

namespace padlens {
namespace {

constexpr size_t kListed = 50;

std::string bytes_text(const Object& object, BitRange range) {
  constexpr uint64_t kShown = 8;
  const ByteView bytes =
      object.content->slice(range.first_byte(), std::min(range.bytes_touched(), kShown)).bytes;
  return fmt::format("{:02x}{}", fmt::join(bytes, " "),
                     range.bytes_touched() > kShown ? " ..." : "");
}

void list(ValueDiff& diff, const Object& left, const Object& right, Bits bit, bool is_unused) {
  for (const Holder& holder : holders_of(*left.type, bit)) {
    const bool is_opaque = holder.type != nullptr && holder.type->innermost().kind == Kind::kOpaque;
    ValueDiff::Difference next{is_unused                ? "unused"
                               : holder.type == nullptr ? "padding"
                               : is_opaque              ? "unknown"
                                                        : "member",
                               holder.text(), holder.range};
    if (is_unused)
      next.range = BitRange::between(Bits::of_bytes(bit.floor_bytes()), holder.range.end());
    if (is_unused) next.name = "unused part of " + next.name;
    if (std::ranges::count(diff.differences, next.name, &ValueDiff::Difference::name) > 0) continue;
    for (size_t side = 0; const Object* object : {&left, &right}) {
      next.values.at(side++) =
          next.kind == "member"
              ? ValueText(*object).of(*holder.type, holder.range).value_or("unavailable")
              : bytes_text(*object, next.range);
    }
    diff.differences.push_back(std::move(next));
  }
}

}  // namespace

ValueDiff diff_values(const Object& left, const Object& right) {
  const Type& type = *left.type;
  if (type.signature != right.type->signature)
    fail("{} is a {} and {} is a {}: their layouts differ.", left.label, type.name, right.label,
         right.type->name);
  const ByteOrder order = type.target->order;
  const bool is_small = type.size <= 16 * Content::kWindow;
  const std::array unused = {
      is_small ? unused_ranges({&type, {}}, left) : std::vector<BitRange>(),
      is_small ? unused_ranges({&type, {}}, right) : std::vector<BitRange>()};
  ValueDiff diff;
  Coverage coverage;
  for (uint64_t first = 0; first < type.size; first += Content::kWindow) {
    const uint64_t count = std::min(Content::kWindow, type.size - first);
    const Mask padding = coverage.masks(type, first, count).padding;
    std::array<Mask, 2> spare = {Mask(count), Mask(count)};
    for (size_t side = 0; side < 2; ++side) {
      for (const BitRange range : unused.at(side)) set_bits(spare.at(side), first, range, order);
    }
    const Slice a = left.content->slice(first, count);
    const Slice b = right.content->slice(first, count);
    Mask changed(count);
    for (uint64_t i = 0; i < count; ++i) {
      const uint8_t missing = a.missing[i] | b.missing[i];
      const uint8_t unused_in_both = spare[0][i] & spare[1][i];
      changed[i] = (a.bytes[i] ^ b.bytes[i]) & ~missing;
      diff.unavailable_bytes += missing != 0 ? 1 : 0;
      diff.padding_bytes += (changed[i] & padding[i]) != 0 ? 1 : 0;
      diff.unused_bytes += (changed[i] & unused_in_both) != 0 ? 1 : 0;
      diff.member_bytes += (changed[i] & ~padding[i] & ~unused_in_both) != 0 ? 1 : 0;
    }
    for (uint64_t i = 0, budget = 4096;
         i < count && diff.differences.size() < kListed && budget > 0; ++i) {
      if (changed[i] == 0) continue;
      --budget;
      for (const BitRange run : runs_of({&changed[i], 1}, first + i, order)) {
        for (Bits bit = run.offset; bit < run.end(); bit += Bits(1))
          list(diff, left, right, bit, (spare[0][i] & spare[1][i]) != 0);
      }
    }
  }
  return diff;
}

}  // namespace padlens
