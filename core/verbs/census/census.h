#pragma once

#include "verbs/context.h"

namespace padlens {

// The global, local or heap object that holds `address`, with that byte marked.
Object object_holding(Context& context, uint64_t address);

}  // namespace padlens
