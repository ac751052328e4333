#pragma once

#include <functional>
#include <vector>

#include "model/type.h"

namespace padlens {

// Two objects of one class cannot share an address. Only empty classes could, so the Itanium ABI
// tracks where those are.
class EmptySubobjects {
 public:
  explicit EmptySubobjects(std::span<const Member> members);

  bool conflicts(const Type& type, uint64_t offset) const;
  void add(const Type& type, uint64_t offset, bool is_overlaid);

 private:
  struct Placed {
    const Type* type;
    uint64_t offset;
  };

  static void collect(const Type& type, uint64_t offset, uint64_t limit, std::vector<Placed>& out);

  std::vector<Placed> placed_;
  // Nothing that is placed later can reach back to an offset above this.
  uint64_t largest_empty_ = 0;
  uint64_t end_ = 0;
};

}  // namespace padlens
