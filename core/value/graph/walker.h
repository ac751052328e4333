// Finds the objects of a process: the named ones, all that typed pointers reach from those, and
// heap objects that a vtable pointer gives away.
#pragma once

#include "target/heap/allocator.h"
#include "value/graph/population.h"
#include "value/graph/roots.h"

namespace padlens {

void walk(Host& host, Program& program, AddressSpace& space, Progress& progress,
          Population& population);

}  // namespace padlens
