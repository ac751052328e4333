// Bits that a member owns but its value does not use.
#pragma once

#include "value/stdlib/states.h"

namespace padlens {

bool is_character_array(const Type& type);
// How many characters a `char[N]` holds before its NUL, or N; nothing if it does not hold text.
std::optional<uint64_t> text_length(Part array, Content& content);

// Whether any value of `type` could have unused bits.
bool may_have_unused(const Type& type);
// In rising order, without padding. A plain union has none: nothing says which member is active.
std::vector<BitRange> unused_ranges(Part part, const Object& object);

}  // namespace padlens
