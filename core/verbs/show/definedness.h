// Which bits of an object were never written. Whoever is checking the process knows: padlens's own
// leak check, Valgrind or MemorySanitizer.
#pragma once

#include "verbs/context.h"

namespace padlens {

// Sets `never_written` if one of them is there.
void find_definedness(Context& context, Object& object);

}  // namespace padlens
