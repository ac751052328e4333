// A population in short: how many blocks there are of each label, size and length.
#pragma once

#include "value/graph/population.h"

namespace padlens {

struct Batch {
  Label label;
  uint64_t count = 0;  // In each block, as in BlockMarks.
  uint64_t blocks = 1;
  uint64_t block_size = 0;
  // Null for objects that have no block to themselves. They are one batch for each type.
  const Allocator* allocator = nullptr;
  bool is_inside_another = false;
};

std::vector<Batch> batches_of(const Population& population);

}  // namespace padlens
