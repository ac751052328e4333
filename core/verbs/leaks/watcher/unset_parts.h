// Given which bytes of an object equal the poison, which of its parts were never written.
// A data byte next to a hole equals the poison one time in 256, so parts follow the type's bounds.
#pragma once

#include "support/text.h"
#include "verbs/leaks/report.h"

namespace padlens {

struct Unset {
  UnsetKind kind = UnsetKind::kPadding;
  std::string name;
  uint64_t first = 0;  // Whole bytes, from the start of the object.
  uint64_t count = 0;
  BitRange range;  // With a hole's odd bits.
  // No data can be there, so a match is not chance among data.
  bool holds_no_data = false;
};

// `bytes` and `matches` cover the object from byte `start` on, as far as the buffer holds it.
std::vector<Unset> unset_parts(const Type& type, uint64_t start, ByteView bytes,
                               const std::vector<bool>& matches);

// A run of poison with no type around it, less any end that may be data. Offsets are in `bytes`.
Unset untyped_part(ByteView bytes, uint64_t first, uint64_t count);

}  // namespace padlens
