// Enums with data, as Rust has them: which variant is active, and how much room each one needs.
#pragma once

#include "model/type.h"

namespace padlens {

// The variant that a value of the tag selects, or the only one that can exist if there is no tag.
// Null if there is none.
const Member* variant_for(const Record& record, __uint128_t tag);

// Whether the tag lies inside the data of this variant, which then uses all of its bits.
bool holds_niche(const Record& record, const Member& variant);

// From the first to the last of a variant's members that take room.
BitRange extent_of_variant(const Member& variant);

// A variant that has far more data than any other, so that boxing it would shrink the enum.
struct LargeVariant {
  std::string name;
  uint64_t bytes = 0;
  uint64_t next_bytes = 0;  // Of the second largest.
};

std::optional<LargeVariant> large_variant_of(const Type& type);

}  // namespace padlens
