// `why`: how each offset and each hole of a record follows from the rules of its ABI.
#pragma once

#include "verbs/verb.h"

namespace padlens {

Verb why_verb();

}  // namespace padlens
