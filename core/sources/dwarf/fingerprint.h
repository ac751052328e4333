// A hash of a definition, taken from its raw DIEs: of everything it holds by value, and of the
// names of what it points to. Equal fingerprints let the index keep one of the thousands of copies
// of a header's types without building any. Equal types may still differ in fingerprint; the
// model's signature merges those.
#pragma once

#include <vector>

#include "sources/dwarf/outline.h"

namespace padlens {

class Fingerprints {
 public:
  Fingerprints(const Skipper& skipper, const Outline& outline)
      : skipper_(skipper), outline_(outline) {}

  // Call once the skipper and the outline are on a new unit.
  void reset();
  uint64_t of(DieAddress die) { return hash(die, true, 0); }

 private:
  uint64_t hash(DieAddress at, bool by_value, unsigned depth);
  uint64_t compute(DieAddress at, bool by_value, unsigned depth);
  uint64_t own_facts(const RawDie& die) const;
  uint64_t with_children(uint64_t result, const RawDie& parent, bool by_value, unsigned depth);

  struct Known {
    uint64_t offset;
    std::array<uint64_t, 2> hashes;  // By name and by value; zero until computed.
  };

  const Skipper& skipper_;
  const Outline& outline_;
  std::vector<uint32_t> index_by_offset_;
  std::vector<Known> known_;
};

}  // namespace padlens
