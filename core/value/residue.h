// What the bytes left in a hole look like. It is evidence, never proof.
#pragma once

#include "value/object.h"

namespace padlens {

struct Residue {
  // From the least telling to the most.
  enum class Kind : uint8_t { kZero, kUnavailable, kOther, kFill, kPointer, kText };

  Kind kind = Kind::kZero;
  std::string text;

  bool is_dirty() const { return kind >= Kind::kOther; }
};

// `address` is that of the slice's first byte; `range` counts from any byte before it.
Residue classify_residue(Slice slice, BitRange range, const Target& target,
                         std::optional<uint64_t> address, AddressSpace* space);
// `target` is that of the record with the hole, if its byte order may not be the object's.
Residue residue_in(BitRange hole, const Object& object, const Target* target = nullptr);

// Where a flexible array starts, else the type's end. What follows is padding to `sizeof`, but
// holds the array's first elements, so its content is no residue.
Bits flexible_start(const Type& type);
// That array, at any depth, with its offset from the start of `type`.
std::optional<Member> flexible_member(const Type& type);

// Over `range` of the object, however large, in constant memory.
PaddingTally tally_padding(const Object& object, BitRange range, Coverage& coverage);

}  // namespace padlens
