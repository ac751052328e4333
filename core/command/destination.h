// Where an answer goes: to the console, or to what --output names.
#pragma once

#include "verbs/context.h"

namespace padlens {

// Fails before the verb does any work, which under `leaks` may have effects of its own.
void check_destination(Context& context);
void deliver(Context& context, const Answer& answer);

}  // namespace padlens
