// Finds the objects of a process, and gives each block of its heap a type or a holder.
#pragma once

#include "value/graph/population.h"

namespace padlens {

void walk(Host& host, Program& program, AddressSpace& space, Progress& progress,
          std::span<const Hint> hints, Population& population);

}  // namespace padlens
