#include "verbs/diff/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "model/holders.h"
#include "support/error.h"
#include "value/unused.h"
#include "value/value_text.h"

namespace padlens {
namespace {

std::string bytes_text(const Object& object, BitRange range) {
  constexpr uint64_t kShown = 8;
  const ByteView bytes =
      object.content->slice(range.first_byte(), std::min(range.bytes_touched(), kShown)).bytes;
  return fmt::format("{:02x}{}", fmt::join(bytes, " "),
                     range.bytes_touched() > kShown ? " ..." : "");
}

// Names the members and holes that the changed bits are in, each once.
class Lister {
 public:
  Lister(const Object& left, const Object& right, size_t most, ValueDiff& diff)
      : left_(left), right_(right), most_(most), diff_(diff) {}

  enum class Use : uint8_t { kMember, kUnused, kPadding };

  void add(Bits bit, Use use) {
    const bool is_unused = use == Use::kUnused;
    Bits& listed_end = listed_ends_.at(static_cast<size_t>(use));
    if (bit < listed_end) return;
    listed_end = left_.type->bits();
    // Inside a string or a variant, most members are not the active one.
    for (const Holder& holder :
         holders_of(*left_.type, bit, use == Use::kPadding ? nullptr : has_rule_for_unused)) {
      // In a union, another member may start at any bit.
      listed_end = std::min(listed_end, holder.in_union ? bit : holder.range.end());
      std::string name = (is_unused ? "unused part of " : "") + holder.text();
      if (!names_.insert(name).second) continue;
      diff_.has_more |= diff_.differences.size() == most_;
      if (!diff_.has_more)
        diff_.differences.push_back(describe(std::move(name), holder, bit, is_unused));
    }
  }

 private:
  ValueDiff::Difference describe(std::string name, const Holder& holder, Bits bit,
                                 bool is_unused) const {
    const bool is_opaque = holder.type != nullptr && holder.type->innermost().kind == Kind::kOpaque;
    using Difference = ValueDiff::Difference;
    Difference next{.name = std::move(name), .range = holder.range};
    if (is_opaque) next.kind = Difference::Kind::kUnknown;
    if (holder.type == nullptr) next.kind = Difference::Kind::kPadding;
    if (is_unused) next.kind = Difference::Kind::kUnused;
    if (is_unused)
      next.range = BitRange::between(Bits::of_bytes(bit.floor_bytes()), holder.range.end());
    for (size_t side = 0; const Object* object : {&left_, &right_}) {
      next.values.at(side++) =
          next.kind == Difference::Kind::kMember
              ? ValueText(*object).of(*holder.type, holder.range).value_or("unavailable")
              : bytes_text(*object, next.range);
    }
    return next;
  }

  const Object& left_;
  const Object& right_;
  size_t most_;
  ValueDiff& diff_;
  std::set<std::string> names_;
  std::array<Bits, 3> listed_ends_;  // For each use.
};

}  // namespace

ValueDiff diff_values(const Object& left, const Object& right, size_t most_listed,
                      Progress& progress) {
  const Type& type = *left.type;
  if (type.signature != right.type->signature)
    fail("{} is a {} and {} is a {}: their layouts differ.", left.label, type.name, right.label,
         right.type->name);
  const ByteOrder order = type.target->order;
  const bool is_small = type.size <= 16 * Content::kWindow;
  const std::array unused = {
      is_small ? unused_ranges({&type, {}}, left) : std::vector<BitRange>(),
      is_small ? unused_ranges({&type, {}}, right) : std::vector<BitRange>()};
  ValueDiff diff{.type = &type, .labels = {left.label, right.label}};
  Lister lister(left, right, most_listed, diff);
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
    for (uint64_t i = 0; i < count && !diff.has_more; ++i) {
      if (changed[i] == 0) continue;
      progress.step("Comparing", first + i, type.size);
      for (Bits bit = Bits::of_bytes(first + i); bit.floor_bytes() == first + i; bit += Bits(1)) {
        const uint8_t mask = changed[i] & bits_in_byte({bit, Bits(1)}, first + i, order);
        if (mask == 0) continue;
        lister.add(bit, (mask & padding[i]) != 0                  ? Lister::Use::kPadding
                        : (mask & spare[0][i] & spare[1][i]) != 0 ? Lister::Use::kUnused
                                                                  : Lister::Use::kMember);
      }
    }
  }
  return diff;
}

}  // namespace padlens
