// What the readers of a heap need to know of the allocator that manages it: how it rounds sizes.
#pragma once

#include <algorithm>
#include <cstdint>

namespace padlens {

class Allocator {
 public:
  virtual ~Allocator() = default;

  // How many bytes a program may use of the block that it gets for a request.
  virtual uint64_t usable_size(uint64_t request) const = 0;
  // The least request that is rounded up to a block of this usable size.
  virtual uint64_t smallest_request(uint64_t usable) const = 0;
  // What each block costs beside its usable bytes.
  virtual uint64_t header_size() const { return 0; }
  // A block may be this much larger than its size class, where the rest was too small to split off.
  virtual uint64_t leftover() const { return 0; }

  uint64_t footprint(uint64_t request) const { return usable_size(request) + header_size(); }
  // Whether a block of this usable size is of the size class of the request.
  bool rounds_to(uint64_t request, uint64_t usable) const {
    return request <= usable && request >= smallest_request(usable);
  }
  // The least request that could have got this block at all. Bytes past it may be unused.
  uint64_t least_possible_request(uint64_t usable) const {
    const uint64_t rounded = smallest_request(usable);
    return rounded - std::min(rounded, leftover());
  }
  // Whether the request could have got this block at all.
  bool may_give(uint64_t request, uint64_t usable) const {
    return request <= usable && request >= least_possible_request(usable);
  }
};

}  // namespace padlens
