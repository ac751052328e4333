// `census`: where the bytes of a heap are, by type, and what would save most.
#pragma once

#include "verbs/verb.h"

namespace padlens {

Verb census_verb();

}  // namespace padlens
