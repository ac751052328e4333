// Lays a type over bytes that the user chose: --at, --count and --data, also under --abi and
// --pack.
#pragma once

#include "verbs/context.h"

namespace padlens {

void apply_overlay(Context& context, Object& object);

}  // namespace padlens
