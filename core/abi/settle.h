// Turns what a source knows of a record into a finished type.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/type.h"

namespace padlens {

// A class's vtables as the file has them, with nothing for each word that is a pointer.
using VtableWords = std::vector<std::optional<uint64_t>>;

struct SourceAbilities {
  bool records_alignment = true;
  std::function<VtableWords()> read_vtable;
};

// `draft` has its size, and its fields and non-virtual bases at their recorded offsets. Adds the
// vtable pointer and the virtual bases, and infers the alignment and the packing.
const Type* settle_recorded(Type&& draft, TypeArena& arena, const SourceAbilities& source);

// `draft` has its fields and non-virtual bases; `rules` decide where they go.
const Type* settle_by_rules(Type draft, const Rules& rules, TypeArena& arena);

// For a record of another language than C and C++. `draft` has all its members at their recorded
// offsets, and its recorded alignment, if any, as the explicit one.
const Type* settle_foreign(Type&& draft, TypeArena& arena);

Member base_member(const Type& base, Role role, Bits offset);
// Whether the ABI lets a derived class use the tail padding of `base`.
bool lends_tail(const Type& base);

}  // namespace padlens
