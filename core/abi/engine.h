// Lays a record out from its members, by the rules of its target.
#pragma once

#include <span>
#include <vector>

#include "model/type.h"

namespace padlens {

// How one member got its place.
struct Step {
  Bits first_free;  // Where it would start if nothing had to be aligned.
  Bits offset;
  uint32_t own_align = 1;
  uint32_t effective_align = 1;
  bool new_unit = false;   // A bit-field that did not fit the unit before it.
  bool displaced = false;  // Moved on, as two objects of one type cannot share an address.
};

struct Placement {
  std::vector<Step> steps;  // One for each member.
  Bits data_end;
  uint64_t size = 0;
  uint32_t align = 1;
  ClassSizes sizes;
};

struct LayoutJob {
  const Type& type;
  std::span<const Member> members;
  const Rules& rules;
  // Carry on from each field's recorded offset, so that one pass shows every disagreement.
  bool follow_recorded = false;
};

Placement lay_out(const LayoutJob& job);
Placement lay_out_itanium(const LayoutJob& job);
Placement lay_out_microsoft(const LayoutJob& job);

// The record's own layout again, step by step. Fails if no rules reproduce it.
Placement derive(const Type& record);

// The first part, at any depth, whose bits are not all known. Null if there is none.
const Type* first_unknown_part(const Type& type);

// Whether [[no_unique_address]] members could make a class empty. An array always takes room.
bool may_be_empty(const Type& type);
// Whether a member takes no room of its own.
bool is_overlaid(const Member& member);

}  // namespace padlens
