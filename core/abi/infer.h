#pragma once

#include <optional>

#include "abi/engine.h"

namespace padlens {

// Debug info records offsets but not packing, unnamed bit-fields, POD-ness or
// [[no_unique_address]]. This finds the simplest of those that reproduce the offsets and the size,
// writes them into the record, and returns the layout; nothing if there are none.
std::optional<Placement> infer_rules(Type& record, bool virtual_bases_are_placed,
                                     bool alignment_is_recorded);

}  // namespace padlens
