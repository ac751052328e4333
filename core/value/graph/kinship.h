// How records lie inside one another, as C programs use that in place of inheritance.
#pragma once

#include "value/graph/shape.h"

namespace padlens {

// Namesakes from different units or modules are one type if their layouts agree.
bool is_same_type(const Type& left, const Type& right);
// Whether `outer` starts with the members of `header`, by name and place, and has more.
bool starts_with_members_of(const Type& outer, const Type& header);
// See Shapes::holds.
bool holds_type(const Type& outer, uint64_t offset, const Type& inner);
// A flexible array, or the older idiom of a last array with one element.
std::optional<Tail> tail_of(const Type& record);

}  // namespace padlens
