// The vtables in a file. They hold the offsets of virtual bases, which DWARF does not.
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <unordered_map>

#include "abi/settle.h"

namespace padlens {

class Vtables {
 public:
  Vtables(std::span<Dwfl_Module* const> modules, const Target& target);

  // Empty unless the file has one vtable of that name, and type info to mark its address points.
  VtableWords of(const std::string& class_name);

 private:
  struct Place {
    Dwfl_Module* module = nullptr;
    uint64_t address = 0;
    uint64_t size = 0;
  };

  const std::vector<uint64_t>& relocated_offsets(Elf* elf, Elf_Scn* section);

  const Target& target_;
  std::unordered_map<std::string, Place> places_;
  std::unordered_map<std::string, uint64_t> type_infos_;
  std::map<Elf_Scn*, std::vector<uint64_t>> relocated_;
};

}  // namespace padlens
