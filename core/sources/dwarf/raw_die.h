// The few attributes of a DIE that the index needs.
#pragma once

#include <array>
#include <bit>

#include "sources/dwarf/units.h"
#include "support/hash.h"

namespace padlens {

struct RawDie {
  enum Slot : uint8_t {
    kName,
    kType,
    kSibling,
    kSpecification,
    kByteSize,
    kSlots,
    // Of a unit's own DIE.
    kLanguage = kSlots,
    kStringOffsets,
    kLineTable,
    kFolder,
    kFact,  // Folded into `facts`.
    kIgnored,
  };

  std::array<uint64_t, kSlots> slots;
  // A hash of the other attributes that layout depends on, and of references to other units.
  uint64_t facts;
  DieAddress next;  // The first child, or else the next sibling.
  uint16_t tag;     // Zero at the end of a list of children.
  bool has_children;
  bool is_declaration;
  bool name_is_inline;

  const char* text(Slot slot) const { return std::bit_cast<const char*>(slots[slot]); }
  // Null unless it leads into the same unit.
  DieAddress link(Slot slot) const { return std::bit_cast<DieAddress>(slots[slot]); }
};

struct UnitDie : RawDie {
  std::array<uint64_t, kFact - kSlots> unit_slots;

  uint64_t& operator[](Slot slot) { return unit_slots[slot - kSlots]; }
};

// Facts are summed, so that their order and their forms do not matter.
inline uint64_t fact(uint64_t attribute, uint64_t value) { return mix(attribute, value); }

}  // namespace padlens
