// The blocks that jemalloc 5 has handed out and not got back, read through its debug info.
//
// jemalloc keeps nothing beside a block. Memory comes in extents, and a radix tree leads from each
// page to the record of its extent. An extent in use is one large block, or a slab of small blocks
// of one size with a bit for each that is free. A block in a thread's cache counts as in use there,
// so the caches are read afterwards.
#pragma once

#include "target/heap/heap.h"

namespace padlens {

// `module` has jemalloc's code. Returns why its heap cannot be read, or nothing if it was.
std::string read_jemalloc_heap(Module& module, Memory& memory, Progress& progress, Heap& heap);

}  // namespace padlens
