// The census of a file with no process: the variables that take writable memory, which for a
// firmware is its RAM.
#pragma once

#include "value/graph/population.h"
#include "verbs/census/report.h"

namespace padlens {

// Also adds them to `population`.
Globals count_globals(Module& module, Population& population);

}  // namespace padlens
