// Numbers, characters and enums as text, from bits alone.
#pragma once

#include <string>

#include "model/type.h"

namespace padlens {

// `bits` holds the `width` low bits of a value of `type`, which is no pointer and no aggregate.
std::string scalar_text(const Type& type, __uint128_t bits, Bits width);

}  // namespace padlens
