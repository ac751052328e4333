// Reads the padding and the unused bytes of every object, and groups what it finds by hole and by
// kind.
#pragma once

#include "value/graph/population.h"
#include "verbs/census/report.h"

namespace padlens {

// With `only` given, of the objects of that type alone.
std::vector<DirtyHole> audit_holes(const Population& population, const Type* only,
                                   AddressSpace& space, Progress& progress);

}  // namespace padlens
