// Debug info that libdw does not find by itself: type units that no linker has merged, and the
// supplementary file of DWARF 5. This owns what it opens.
#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "support/files.h"

namespace padlens {

class Companions {
 public:
  // Before linking, each type unit has a section of its own, and libdw reads one section of each
  // name. This joins them, and returns the debug info to use in place of `dwarf`.
  Dwarf* with_type_units(Dwarf* dwarf);
  // Another handle on the same debug info. Each of these two gives null if it cannot be read.
  Dwarf* reopen(Dwarf* dwarf) {
    return keep(dwarf_begin_elf(dwarf_getelf(dwarf), DWARF_C_READ, nullptr));
  }
  Dwarf* open(const std::string& path);

 private:
  Dwarf* keep(Dwarf* dwarf) { return dwarfs_.emplace_back(dwarf, &dwarf_end).get(); }

  std::deque<FileDescriptor> files_;
  std::deque<std::vector<uint8_t>> joined_sections_;
  std::vector<std::unique_ptr<Dwarf, decltype(&dwarf_end)>> dwarfs_;
};

// The file that .debug_sup names, as written there. Empty if there is none.
std::string supplementary_file_of(Dwarf* dwarf);

}  // namespace padlens
