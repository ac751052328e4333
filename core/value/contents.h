// The elements that an object keeps outside its own bytes, as one array: those of a standard
// container, or of a flexible array at its end.
#pragma once

#include "value/flaw.h"
#include "value/object.h"

namespace padlens {

struct OuterElements {
  ElementCount size;
  // As many of the elements as could be found. They need not be next to each other in memory.
  Object array;
  std::optional<Object> spare;  // A vector's spare capacity, as bytes.
  // Set for a flexible array, which is taken to go on to the end of its heap block.
  std::optional<Member> flexible;
  bool has_keys = false;
};

// Nothing if the object has no such elements, or they cannot be found.
std::optional<OuterElements> outer_elements(const Object& object, TypeArena& arena,
                                            Progress& progress);
// How many elements there are from `address` to the end of its heap block.
std::optional<uint64_t> count_to_block_end(const Type& element, uint64_t address,
                                           AddressSpace& space);
// The key of a map's element, and otherwise its index, in brackets.
std::string element_label(const Part& element, const Object& array, bool has_keys);

}  // namespace padlens
