#pragma once

#include "output/json.h"
#include "verbs/census/tally.h"

namespace padlens {

void print_census(const Census& census, size_t top, Page& page);
Json census_json(const Census& census, const Population& population);

void print_instances(const Type& type, const std::vector<uint64_t>& addresses, AddressSpace& space,
                     size_t top, Page& page);
void print_dirty_holes(const std::vector<DirtyHole>& holes, size_t top, Page& page);
Json dirty_holes_json(const std::vector<DirtyHole>& holes);
// What was skipped, and how much of the heap is unaccounted for.
void print_census_gaps(const Population& population, Page& page);

}  // namespace padlens
