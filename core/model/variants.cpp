#include "model/variants.h"

#include <absl/container/flat_hash_set.h>

#include "model/coverage.h"

namespace padlens {
namespace {

// Rust's `!` and its enums with no variants have no values, nor has anything that holds one.
bool is_inhabited(const Type& type, absl::flat_hash_set<const Type*>& inhabited) {
  const Record* record = type.as_record();
  if (record == nullptr) return type.name != "!";
  if (inhabited.contains(&type)) return true;
  const auto has_values = [&](const Member& member) {
    return member.role != Role::kTag && is_inhabited(*member.type, inhabited);
  };
  const bool verdict = record->is_union() ? std::ranges::any_of(record->members, has_values)
                                          : std::ranges::all_of(record->members, has_values);
  if (verdict) inhabited.insert(&type);
  return verdict;
}

uint64_t data_bytes(const Member& variant) {
  Bits total;
  for (const Member& member : variant.type->as_record()->members) total += member.size;
  return total.ceil_bytes();
}

}  // namespace

const Member* variant_for(const Record& record, __uint128_t tag) {
  std::vector<const Member*> defaults;
  for (const Variant& variant : record.variants) {
    if (variant.tags.empty()) defaults.push_back(&record.members[variant.member]);
    // The subtraction wraps around, so a range may start at a negative number.
    for (const auto& [first, last] : variant.tags) {
      if (tag - first <= last - first) return &record.members[variant.member];
    }
  }
  absl::flat_hash_set<const Type*> inhabited;
  if (defaults.size() > 1)
    std::erase_if(defaults,
                  [&](const Member* variant) { return !is_inhabited(*variant->type, inhabited); });
  return defaults.size() == 1 ? defaults.front() : nullptr;
}

bool holds_niche(const Record& record, const Member& variant) {
  return record.tag &&
         std::ranges::any_of(variant.type->as_record()->members, [&](const Member& member) {
           return member.range().overlaps(record.tag->range());
         });
}

BitRange extent_of_variant(const Member& variant) {
  Bits from = variant.size;
  Bits to;
  for (const Member& member : variant.type->as_record()->members) {
    if (member.size.is_zero()) continue;
    from = std::min(from, member.offset);
    to = std::max(to, member.range().end());
  }
  return from < to ? BitRange::between(from, to) : BitRange();
}

std::optional<LargeVariant> large_variant_of(const Type& type) {
  // A box costs an allocation, which a few words do not pay for.
  constexpr uint64_t kWorthABox = 48;
  const Record& record = *type.as_record();
  if (record.variants.size() < 2) return std::nullopt;
  LargeVariant largest;
  for (const Variant& variant : record.variants) {
    const Member& member = record.members[variant.member];
    const uint64_t bytes = data_bytes(member);
    largest.next_bytes = std::max(largest.next_bytes, std::min(bytes, largest.bytes));
    if (bytes > largest.bytes) largest = {member.name, bytes, largest.next_bytes};
  }
  const bool is_large =
      largest.bytes >= std::max(2 * largest.next_bytes, largest.next_bytes + kWorthABox);
  return is_large ? std::optional(largest) : std::nullopt;
}

}  // namespace padlens
