// Finds the elements of arrays and of the standard library's containers.
#pragma once

#include "value/graph/claims.h"

namespace padlens {

class ContainerReader {
 public:
  ContainerReader(Memory& memory, Allocator& heap, Shapes& shapes, Claims& claims)
      : memory_(memory), heap_(heap), shapes_(shapes), claims_(claims), word_(memory.word_size()) {}

  // `slot` is any but a pointer of the object at `address`.
  void add_elements(uint64_t address, const Slot& slot);

 private:
  void add_range(uint64_t begin, uint64_t end, const Shape& element);
  void add_vector(uint64_t begin, uint64_t end, const Shape& element);
  void add_deque(uint64_t address, const Container& deque, const Shape& element);
  void add_nodes(uint64_t address, const Slot& slot);
  void add_choice(uint64_t address, const Type& choice);

  Memory& memory_;
  Allocator& heap_;
  Shapes& shapes_;
  Claims& claims_;
  uint64_t word_;
  std::deque<uint64_t> nodes_;
};

}  // namespace padlens
