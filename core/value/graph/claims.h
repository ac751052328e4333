// Which memory is taken by the objects found so far, so that each counts once.
//
// Each region of memory has a bitmap with a bit for every four bytes. An object whose first and
// last bytes are both taken is known already, or is a part of one that is. A pointer to a member
// may also be met before the object around it: such objects are dropped at the end.
#pragma once

#include <map>

#include "target/heap/address_bits.h"
#include "target/heap/allocator.h"
#include "value/graph/population.h"

namespace padlens {

class Claims {
 public:
  Claims(AddressSpace& space, Allocator& heap, Progress& progress, Population& out)
      : space_(space), memory_(space.memory()), heap_(heap), progress_(progress), out_(out) {}

  // Objects in a row, `header` bytes into their heap block. Nothing is added if there can be no
  // such objects there, or they are known.
  void add(uint64_t address, const Shape& shape, uint64_t count, uint64_t header);
  // A variable needs no such check.
  void add_variable(AddressRange range, const Shape& element);
  // What an optional or a variant holds, whose memory is claimed already.
  void add_held(uint64_t address, const Shape& shape) {
    record(address, 1, Sighting::kInsideAnother, shape);
  }
  // Room that holds no object, whatever points there.
  void add_vacancy(AddressRange range);
  // Returns false if there can be no container's node there, or it is known, as in a cycle.
  bool add_node(uint64_t node);
  // A pointer to a member or an element may have been met before the object around it.
  void drop_enclosed();

  // The next object whose pointers are yet to be followed; its shape is null if there is none.
  std::pair<uint64_t, const Shape*> take_pending();
  void add_pending(uint64_t address, uint64_t count, const Shape& shape) {
    pending_.push_back({address, count, &shape});
  }
  void prefetch(uint64_t address) const {
    if (last_region_ != nullptr) last_region_->claimed.prefetch(address);
  }

 private:
  struct RegionClaims {
    AddressRange range;
    Place place;
    AddressBits claimed;
  };

  struct Pending {
    uint64_t address;
    uint64_t count;
    const Shape* shape;
  };

  RegionClaims* claims_at(uint64_t address);
  void record(uint64_t address, uint64_t count, uint8_t header, const Shape& shape);
  void tick();

  AddressSpace& space_;
  Memory& memory_;
  Allocator& heap_;
  Progress& progress_;
  Population& out_;
  std::map<uint64_t, RegionClaims> regions_;
  RegionClaims* last_region_ = nullptr;
  std::vector<Pending> pending_;
  std::vector<AddressRange> enclosers_;
  std::vector<AddressRange> vacant_;
  uint64_t steps_ = 0;
};

}  // namespace padlens
