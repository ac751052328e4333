// Members that sit badly: misaligned, or fighting for a cache line.
#pragma once

#include "model/type.h"

namespace padlens {

// Whether the end of one part and the start of a later one are in one line, in an object at
// `start`.
bool share_line(BitRange earlier, BitRange later, uint64_t start, uint32_t line_size);

// Of a type's members at any depth, if it starts on a line.
bool has_misaligned_member(const Type& type);
bool has_synchronisers_sharing_line(const Type& type, uint32_t line_size);

}  // namespace padlens
