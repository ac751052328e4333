// Finds the members that are zero, empty or constant in every object of their record.
//
// Each object is compared with the first of its type, and the bits that ever differ are kept. A
// record may also be a base or a member of others, so its members are then looked up in the bits of
// each type that has one. A container is empty if the walk never found an element in it.
#pragma once

#include "value/graph/population.h"
#include "verbs/census/report.h"

namespace padlens {

struct IdleRecord {
  const Type* type = nullptr;
  uint64_t count = 0;
  std::vector<IdleMember> members;
};

std::vector<IdleRecord> find_idle_members(const Population& population, Memory& memory,
                                          Progress& progress);

}  // namespace padlens
