// `doctor`: starts each debugger and Python that is installed, and sees whether padlens loads in
// it.
#pragma once

#include "verbs/verb.h"

namespace padlens {

Verb doctor_verb();

}  // namespace padlens
