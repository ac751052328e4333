// A reader of raw DIEs that takes only what the index needs and skips the rest. It exists for
// speed: libdw needs longer to walk the kernel's names than a whole look-up may take, and one of
// its handles cannot serve two threads. Each thread has a Skipper of its own.
#pragma once

#include <vector>

#include "sources/dwarf/abbreviations.h"

namespace padlens {

class Skipper {
 public:
  UnitDie enter(const Unit& unit);
  const Unit& unit() const { return *unit_; }

  bool may_have(unsigned tag) const { return table_.has_tag(tag); }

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
  using Attribute = Abbreviation::Attribute;

  uint64_t read_value(Cursor& cursor, const Attribute& attribute, RawDie& die) const;
  uint64_t indexed_string(uint64_t index) const;
  void read_attributes(Cursor& cursor, const Abbreviation& entry, RawDie& die,
                       UnitDie* unit_die) const;
  UnitDie read_unit_die() const;
  DieAddress skip_children(DieAddress at) const;

  const Unit* unit_ = nullptr;
  ByteOrder order_ = ByteOrder::kLittle;
  uint64_t string_offsets_base_ = 0;
  AbbreviationTable table_;
};

}  // namespace padlens
