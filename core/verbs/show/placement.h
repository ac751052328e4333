// Members that sit badly: misaligned, across a cache line, or fighting for one.
#pragma once

#include "verbs/show/table.h"

namespace padlens {

void flag_placement(Table& table);

// Of a type's members at any depth, if it starts on a line.
bool has_misaligned_member(const Type& type);
bool has_synchronisers_sharing_line(const Type& type, uint32_t line_size);

}  // namespace padlens
