// Reads --as PATH=TYPE.
#pragma once

#include "value/graph/population.h"
#include "verbs/context.h"

namespace padlens {

// Fails unless the path names a member or a variable, and the type exists.
Hint read_hint(Context& context, std::string_view typed);

}  // namespace padlens
