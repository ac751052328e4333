// The blocks that glibc's malloc has handed out and not got back, read from its own bookkeeping.
// No symbol of libc is needed, as a core seldom comes with them. Nor is its version: what differs
// between 2.28 and 2.43 is found by its shape.
//
// A heap is a row of chunks. Each starts with two words, and malloc returns the address after them:
//
//     | size of the previous, if that is free | size and flags | the block ... |
//
// So the sizes lead from the first chunk to the last, which is called the top. A flag in each says
// whether the one before is in use. Small chunks that were freed into a fast bin or a thread's
// cache keep that flag, so those lists are followed afterwards. A very large block is a mapping of
// its own.
//
// An arena is the record that knows a top. The main one lies in libc's data, and has the heap that
// brk grows. Each other one lies at the start of the first of its heaps, which are mappings.
#pragma once

#include "target/heap/heap.h"

namespace padlens {

// The places where malloc may keep its blocks and its own variables.
struct WritableRanges {
  std::vector<AddressRange> heaps;
  std::vector<AddressRange> stacks;  // Mappings that hold a thread's stack, and perhaps more.
  std::vector<AddressRange> data;    // The likeliest first.
};

void read_glibc_heap(Memory& memory, const WritableRanges& ranges, Progress& progress, Heap& heap);

}  // namespace padlens
