// A type as another target's compiler would lay it out, or as it would be under a pack.
#pragma once

#include "model/type.h"

namespace padlens {

// `pack` applies to the outermost record and to those defined inside it. Fails, with the reason,
// where the layout in the file cannot be reproduced or the target has no such type.
const Type& retarget(const Type& type, const Target& target, std::optional<uint64_t> pack,
                     TypeArena& arena);

}  // namespace padlens
