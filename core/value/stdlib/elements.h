// The elements of one standard container in memory, in their order.
//
// Nothing in a container is trusted. A vector's three pointers must be in order and lead to memory.
// A chain is followed with Brent's test for a cycle. A tree's node must name the one that led to it
// as its parent, so no node can be met twice. Each walk therefore ends, and what it met is compared
// with the size that the container claims.
#pragma once

#include "target/memory.h"
#include "value/flaw.h"
#include "value/stdlib/containers.h"

namespace padlens {

struct Elements : ElementCount {
  // Where the elements are, as far as they were asked for and could be found.
  std::vector<AddressRange> runs;
  AddressRange spare;  // Of a vector.
  bool are_nodes = false;
  bool are_bits = false;  // The one run then holds the words of a vector<bool>.
  Flaw flaw = Flaw::kNone;

  // Nothing if `runs` do not go that far.
  std::optional<uint64_t> address_of(uint64_t index) const;
  std::optional<bool> bit(uint64_t index, Memory& memory) const;
};

// Nothing unless the container's members are recognised. All of it is checked, but `runs` need only
// have the first `wanted` elements.
std::optional<Elements> read_elements(const Type& container, uint64_t address, Memory& memory,
                                      uint64_t wanted = UINT64_MAX);

// The same for a class whose layout is at hand.
Elements read_elements(const Container& layout, uint64_t address, Memory& memory);

}  // namespace padlens
