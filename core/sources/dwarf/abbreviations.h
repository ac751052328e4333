// A unit's abbreviations, compiled into the fewest steps that give a RawDie.
#pragma once

#include <vector>

#include "sources/dwarf/cursor.h"
#include "sources/dwarf/raw_die.h"

namespace padlens {

struct Abbreviation {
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

  Shortcut shortcut;
  uint32_t first = 0;
  uint32_t count = 0;
  uint32_t skip_after = 0;
  int32_t fixed_size = 0;  // If the shortcut applies.
  uint16_t tag = 0;
  bool has_children = false;
  bool is_declaration = false;
};

class AbbreviationTable {
 public:
  // Does nothing if the unit shares the table that was read last.
  void read(const Unit& unit);

  const Abbreviation& at(uint64_t code) const {
    if (code >= entries_.size() || entries_[code].tag == 0) [[unlikely]]
      fail("an entry has the unknown abbreviation {}", code);
    return entries_[code];
  }
  std::span<const Abbreviation::Attribute> attributes_of(const Abbreviation& entry) const {
    return std::span(attributes_).subspan(entry.first, entry.count);
  }
  bool has_tag(unsigned tag) const {
    return std::ranges::count(entries_, tag, &Abbreviation::tag) > 0;
  }

 private:
  void read_entry(Cursor& table, Abbreviation& entry);

  const Unit* unit_ = nullptr;
  std::array<int, 48> form_sizes_{};
  std::vector<Abbreviation> entries_;
  std::vector<Abbreviation::Attribute> attributes_;
};

// Negative if the size is in the DIE itself, or the form is unknown.
int fixed_size(unsigned form, const Unit& unit);

}  // namespace padlens
