// `leaks`: runs a program, and reports the uninitialised padding that leaves it.
#pragma once

#include "verbs/verb.h"

namespace padlens {

Verb leaks_verb();

}  // namespace padlens
