// The units of a file, wherever they are kept: in its own sections, in type sections, in a `dwz`
// file or in `.dwo` files. A DIE is known everywhere by the address of its first byte.
#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <string>
#include <vector>

#include "sources/elf/elf_file.h"

namespace padlens {

using DieAddress = const uint8_t*;

struct DebugSections {
  Dwarf* dwarf = nullptr;
  ByteOrder order = ByteOrder::kLittle;
  ByteView abbrev;
  ByteView str;
  ByteView str_offsets;
  ByteView line;
  ByteView line_str;
  ByteView shared_str;  // In the `dwz` file.
  bool is_split = false;
  // The linker has merged equal strings, so a string's address stands for its text.
  bool strings_are_merged = false;
};

struct Unit {
  const DebugSections* sections = nullptr;
  const uint8_t* section_start = nullptr;
  const uint8_t* start = nullptr;
  DieAddress first_die = nullptr;
  const uint8_t* end = nullptr;
  uint64_t abbrev_offset = 0;
  uint64_t string_offsets_start = 0;  // In a package.
  uint16_t version = 0;
  uint8_t address_size = 0;
  uint8_t offset_size = 0;
  bool in_types_section = false;
  const Unit* skeleton = nullptr;  // Of a split unit: it has the table of files.
};

class Units {
 public:
  Units(ElfFile& file, Progress& progress);

  const std::deque<Unit>& all() const { return units_; }
  const std::vector<std::string>& problems() const { return problems_; }
  // The same units through new libdw handles, for another thread. Null if some are split, as only
  // libdw can tie those to their skeletons.
  std::unique_ptr<Units> for_another_thread() const;
  size_t index_of(DieAddress die) const;
  Dwarf_Die die_at(DieAddress die) const;
  uint64_t offset_of(DieAddress die) const { return die - units_[index_of(die)].section_start; }

 private:
  Units(const Units&) = default;

  void add_with_shared_file(Dwarf* dwarf);
  void add(Dwarf* dwarf, const Unit* skeleton);
  void add_units(const DebugSections& sections, ByteView bytes, bool in_types_section,
                 const Unit* skeleton);
  void add_split_units(Dwarf* dwarf);

  ElfFile& file_;
  std::deque<DebugSections> sections_;
  std::deque<Unit> units_;
  std::vector<std::pair<const uint8_t*, size_t>> by_address_;
  std::vector<std::string> problems_;
};

}  // namespace padlens
