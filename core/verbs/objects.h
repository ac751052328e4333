// The objects in a process's memory, for the verbs that count them or look for one.
#pragma once

#include "value/graph/population.h"
#include "verbs/context.h"

namespace padlens {

struct Census {
  Population population;
  // False if a library that may hold much of the program's data cannot be read.
  bool is_whole = true;
};

Census take_census(Context& context, std::span<const Hint> hints = {});
// The global, local or heap object that holds `address`, with that byte marked.
Object object_holding(Context& context, uint64_t address);

// If a `void *` or an integer holds the address of a known object, that object. Otherwise the
// value.
Object object_behind_address(Context& context, Object value);

}  // namespace padlens
