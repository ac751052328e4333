// What a walk of a process found.
#pragma once

#include "target/heap/allocator.h"
#include "value/graph/roots.h"
#include "value/graph/shape.h"

namespace padlens {

// Objects in a row. Sixteen bytes, as there may be tens of millions.
struct Sighting {
  // Values of `header` for objects that are not alone in a heap block.
  static constexpr uint8_t kInPlace = 255;
  static constexpr uint8_t kInsideAnother = 254;

  Sighting(uint64_t address, uint32_t count, uint32_t shape, uint8_t header)
      : address(address), count(count), shape(shape), header(header) {}

  uint64_t address;
  uint32_t count;
  uint32_t shape : 24;
  uint32_t header : 8;  // The bytes before it in its block, such as a node's links.
};

struct Population {
  std::unique_ptr<Allocator> allocator;
  std::vector<Root> roots;
  Shapes shapes;
  std::deque<Sighting> sightings;
  uint64_t heap_bytes = 0;
  uint64_t unattributed_bytes = 0;
  uint64_t bad_pointers = 0;
  std::vector<std::string> problems;
};

}  // namespace padlens
