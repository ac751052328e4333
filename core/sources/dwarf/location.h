// Evaluates the location expressions that compilers write for variables in memory or registers.
#pragma once

#include <elfutils/libdw.h>

#include "sources/debug_info.h"

namespace padlens {

struct LocationContext {
  const Frame& frame;
  uint64_t bias = 0;
  std::optional<uint64_t> frame_base;
};

// Fills in the variable's address or value, or which pieces are optimised out, as far as known.
void locate(Dwarf_Die& die, unsigned attribute, const LocationContext& context, Variable& variable);
std::optional<uint64_t> frame_base_of(Dwarf_Die& function, const Frame& frame);

}  // namespace padlens
