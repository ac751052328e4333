// `abi`: one record as each of the compared targets lays it out.
#pragma once

#include "verbs/verb.h"

namespace padlens {

Verb abi_verb();

}  // namespace padlens
