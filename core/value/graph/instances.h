// The objects of one type in a population, members of other objects included.
#pragma once

#include <map>

#include "value/graph/kinship.h"
#include "value/graph/population.h"

namespace padlens {

// How many of each record one object holds, itself included, by the number of the record's shape.
using Contents = std::map<uint32_t, uint64_t>;
// `known` keeps the answers so far.
const Contents& contents_of(const Shape& shape, std::map<uint32_t, Contents>& known);

// In rising order.
std::vector<uint64_t> instances_of(const Population& population, const Type& type);

}  // namespace padlens
