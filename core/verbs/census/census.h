// `census`: the objects in memory by type, and what their padding costs and holds.
#pragma once

#include "verbs/verb.h"

namespace padlens {

Verb census_verb();

}  // namespace padlens
