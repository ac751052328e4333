// Tells from a vtable pointer which class an object is of.
#pragma once

#include "target/address_space.h"
#include "value/graph/shape.h"

namespace padlens {

class VtableIndex {
 public:
  struct Vtable {
    const Shape* shape = nullptr;  // Null if it is no vtable of a known class.
    uint64_t offset = 0;           // Of the subobject that points to it.
  };

  VtableIndex(Program& program, AddressSpace& space, Shapes& shapes);

  Vtable at(uint64_t pointer);
  // Quick enough for every word of a heap.
  bool covers(uint64_t pointer) const;
  bool empty() const { return ranges_.empty(); }

 private:
  Program& program_;
  AddressSpace& space_;
  Shapes& shapes_;
  std::vector<AddressRange> ranges_;
  absl::flat_hash_map<uint64_t, Vtable> known_;
};

}  // namespace padlens
