// The heap of a process: which allocator it has, and the blocks that are in use.
#pragma once

#include <memory>

#include "target/address_space.h"
#include "target/heap/block_list.h"

namespace padlens {

struct Heap {
  std::string allocator_name;
  // If false, the allocator's bookkeeping cannot be read, for this reason, and there are no blocks.
  bool is_readable = true;
  std::string why_unreadable;

  BlockList blocks;
  // A program that calls jemalloc by its own names still has glibc's malloc for its libraries.
  std::vector<std::unique_ptr<Allocator>> allocators;
  // Memory that belongs to an allocator, beside the areas of the blocks. Its pointers hold nothing.
  // In order of address, once the heap is read.
  std::vector<AddressRange> bookkeeping;
  // The types of a source file with this in its path are the allocator's own. May be empty.
  std::string source_folder;
  // The blocks in which malloc keeps a thread's freed ones, or which look just like that.
  std::vector<uint64_t> thread_caches;
  // What the allocators have taken from the system, in use or not.
  uint64_t system_bytes = 0;
  // What could not be read, and so was left out.
  std::vector<std::string> problems;

  bool is_bookkeeping(uint64_t address) const {
    const auto after = std::ranges::upper_bound(bookkeeping, address, {}, &AddressRange::begin);
    return after != bookkeeping.begin() && after[-1].contains(address);
  }
  // Whether it is known to be in no block in use. Where the heap is damaged, nothing is known.
  bool is_free(uint64_t address) const {
    return blocks.manages(address) && !blocks.block_at(address);
  }
};

std::unique_ptr<Heap> read_heap(AddressSpace& space, Program& program, Progress& progress);

}  // namespace padlens
