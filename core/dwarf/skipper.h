// A reader of raw DIEs that takes only what the index needs and skips the rest. It exists for
// speed: libdw needs longer to walk the kernel's names than a whole look-up may take, and one of
// its handles cannot serve two threads. Each thread has a Skipper of its own.
#pragma once

#include <array>
#include <vector>

#include "dwarf/cursor.h"
#include "dwarf/units.h"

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

class Skipper {
 public:
  UnitDie enter(const Unit& unit);
  const Unit& unit() const { return *unit_; }

  bool may_have(unsigned tag) const {
    return std::ranges::count(abbreviations_, tag, &Abbreviation::tag) > 0;
  }

  RawDie read(DieAddress at) const;
  // The sibling that follows `die`.
  DieAddress after(const RawDie& die) const {
    if (!die.has_children) return die.next;
    return die.link(RawDie::kSibling) >= die.next ? die.link(RawDie::kSibling)
                                                  : skip_children(die.next);
  }
  // The unit's source files, by their number in DW_AT_decl_file.
  std::vector<std::string> files(UnitDie unit_die) const;

 private:
  struct Attribute {
    uint64_t constant = 0;
    uint32_t skip_before = 0;
    uint16_t name = 0;
    uint16_t form = 0;
    RawDie::Slot slot = RawDie::kIgnored;
  };

  // Up to four bytes at a fixed place in a DIE. With a mask of zero, it is absent.
  struct Field {
    uint32_t mask = 0;
    uint16_t offset = 0;
    uint16_t name = 0;

    uint64_t in(const uint8_t* die) const {
      uint32_t word = 0;
      std::memcpy(&word, die + offset, sizeof word);
      return word & mask;
    }
  };

  // Nine DIEs in ten have a fixed size and plain forms. They are read with no loop and no switch.
  struct Shortcut {
    bool applies = true;
    bool name_is_indexed = false;
    Field name;
    Field type;
    Field sibling;
    Field byte_size;
    std::array<Field, 2> facts;
    uint64_t constant_size = 0;
    uint64_t constant_facts = 0;

    void add(const Attribute& attribute, int offset, int size);
  };

  struct Abbreviation {
    Shortcut shortcut;
    uint32_t first = 0;
    uint32_t count = 0;
    uint32_t skip_after = 0;
    int32_t fixed_size = 0;  // If the shortcut applies.
    uint16_t tag = 0;
    bool has_children = false;
    bool is_declaration = false;
  };

  void read_abbreviations();
  void read_abbreviation(Cursor& table, Abbreviation& entry);
  const Abbreviation& abbreviation(uint64_t code) const;
  int fixed_size(unsigned form) const;
  uint64_t read_value(Cursor& cursor, const Attribute& attribute, RawDie& die) const;
  uint64_t indexed_string(uint64_t index) const;
  void read_attributes(Cursor& cursor, const Abbreviation& entry, RawDie& die,
                       UnitDie* unit_die) const;
  UnitDie read_unit_die() const;
  DieAddress skip_children(DieAddress at) const;

  const Unit* unit_ = nullptr;
  ByteOrder order_ = ByteOrder::kLittle;
  uint64_t string_offsets_base_ = 0;
  std::array<int, 48> form_sizes_{};
  std::vector<Abbreviation> abbreviations_;
  std::vector<Attribute> attributes_;
};

}  // namespace padlens
