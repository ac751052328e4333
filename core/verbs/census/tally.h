// Counts the objects of a population by type, and works out what a smaller order would save.
#pragma once

#include "value/graph/population.h"
#include "verbs/census/report.h"

namespace padlens {

Tally count_by_type(const Population& population);

}  // namespace padlens
