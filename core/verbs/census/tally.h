// What a population amounts to: counts and costs by type, instances, and what their holes hold.
#pragma once

#include "value/graph/walker.h"
#include "value/residue.h"

namespace padlens {

struct CensusRow {
  const Type* type = nullptr;
  uint64_t count = 0;
  uint64_t saving = 0;  // In this process, with malloc's rounding.
};

struct Census {
  std::vector<CensusRow> rows;  // Largest saving first.
  // Of objects that are inside no other, so that each bit counts once.
  uint64_t objects = 0;
  uint64_t bytes = 0;
  Bits padding;
};

bool is_same_type(const Type& left, const Type& right);
Census count_by_type(const Population& population);
// In rising order, members of other objects included.
std::vector<uint64_t> instances_of(const Population& population, const Type& type);

// One kind of content in one hole of one type, with the first object that has it.
struct DirtyHole {
  const Type* type = nullptr;
  std::string where;
  BitRange range;
  Residue residue;
  uint64_t address = 0;
  uint64_t count = 0;
};

// The most telling first.
std::vector<DirtyHole> audit_holes(const Population& population, const Type* only,
                                   AddressSpace& space, Progress& progress);

}  // namespace padlens
