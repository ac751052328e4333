// What the readers of a heap need to know of the allocator that manages it.
#pragma once

#include <memory>

#include "target/address_space.h"

namespace padlens {

class Allocator {
 public:
  virtual ~Allocator() = default;

  // Whether the allocator manages this address, in use or not.
  virtual bool manages(uint64_t address) const = 0;
  // The usable bytes of the block in use that holds `address`.
  virtual std::optional<AddressRange> block_at(uint64_t address) const = 0;
  // Whether it is known to be in no block in use. Past damage to the heap, nothing is known.
  virtual bool is_free(uint64_t address) const = 0;
  // A hint that block_at will soon be asked about this address.
  virtual void prefetch(uint64_t /*address*/) const {}
  virtual uint64_t bytes_in_use() const = 0;
  // What a request of this size takes, with the allocator's header and rounding.
  virtual uint64_t footprint(uint64_t size) const = 0;
  // What could not be read, and so was left out.
  virtual const std::vector<std::string>& problems() const = 0;

  // Each block has a mark, so that a walk can tell afterwards which ones it never came to.
  virtual void mark_reached(AddressRange block) = 0;
  virtual void for_each_unreached(const std::function<void(AddressRange)>& visit) const = 0;
};

// The allocator of a process. If none is recognised, the result manages no address.
std::unique_ptr<Allocator> read_allocator(AddressSpace& space, Program& program,
                                          Progress& progress);

}  // namespace padlens
