// Finds an order of a body's pieces that gives a wanted size, and that the text allows.
//
// A piece moves whole, stays under the same access and in the same branch of an #if, and stays
// behind whatever it depends on. The moves that `reorder` names are made first. Where the text
// forbids some of them, a seeded local search looks for others that do as well.
#pragma once

#include "abi/smallest_order.h"
#include "verbs/reorder/declarations.h"

namespace padlens {

struct Arrangement {
  std::vector<size_t> pieces;   // All of them, in their new order.
  std::vector<bool> moved;      // By piece.
  std::vector<size_t> members;  // The order of members that follows.
};

// Fails with what stands in the way.
Arrangement arrange(const RecordBody& body, std::span<const Declaration> declarations,
                    const Reordering& wanted);

}  // namespace padlens
