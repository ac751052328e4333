// Where the members of a type lie, as it bears on speed.
#pragma once

#include "model/type.h"

namespace padlens {

bool has_misaligned_member(const Type& type);

}  // namespace padlens
