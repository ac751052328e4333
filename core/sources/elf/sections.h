// libelf's sections and libdwfl's symbols, as things to loop over.
#pragma once

#include <elfutils/libdwfl.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace padlens {

struct Section {
  Elf_Scn* handle = nullptr;
  GElf_Shdr header{};
  std::string_view name;
};

inline std::vector<Section> sections_of(Elf* elf) {
  std::vector<Section> sections;
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return sections;
  for (Section section; (section.handle = elf_nextscn(elf, section.handle)) != nullptr;) {
    if (gelf_getshdr(section.handle, &section.header) == nullptr) continue;
    const char* name = elf_strptr(elf, names, section.header.sh_name);
    section.name = name != nullptr ? name : "";
    sections.push_back(section);
  }
  return sections;
}

inline bool has_own_dwarf(Elf* elf) {
  return std::ranges::count(sections_of(elf), ".debug_info", &Section::name) > 0;
}

inline bool is_object_file(Elf* elf) {
  GElf_Ehdr header;
  return gelf_getehdr(elf, &header) != nullptr && header.e_type == ET_REL;
}

inline ByteView content_of(Elf_Scn* section, uint64_t from = 0) {
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr || from > data->d_size) return {};
  return ByteView(static_cast<const uint8_t*>(data->d_buf), data->d_size).subspan(from);
}

// Makes libdw read these bytes, which must outlive the file, in place of the section's. libelf has
// two views of a section, and it depends on libdw's release which of them it reads.
inline bool replace_content(Section& section, std::span<uint8_t> bytes) {
  const std::array views = {elf_getdata(section.handle, nullptr),
                            elf_rawdata(section.handle, nullptr)};
  section.header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
  section.header.sh_size = bytes.size();
  if (std::ranges::contains(views, nullptr) ||
      gelf_update_shdr(section.handle, &section.header) == 0)
    return false;
  for (Elf_Data* view : views) {
    view->d_buf = bytes.data();
    view->d_size = bytes.size();
    view->d_type = ELF_T_BYTE;
  }
  return true;
}

// Empty if there is no such section.
inline ByteView section_content(Elf* elf, std::string_view name) {
  const std::vector<Section> sections = sections_of(elf);
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found != sections.end() ? content_of(found->handle) : ByteView();
}

// Calls visit(name, symbol, address in libdwfl's view) for each defined symbol of these types.
template <typename Visit>
void for_each_symbol(Dwfl_Module* module, Visit visit,
                     std::initializer_list<int> types = {STT_FUNC, STT_OBJECT}) {
  const int count = dwfl_module_getsymtab(module);
  for (int i = 1; i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
    if (name == nullptr || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) continue;
    if (std::ranges::contains(types, GELF_ST_TYPE(symbol.st_info)))
      visit(std::string_view(name), symbol, address);
  }
}

}  // namespace padlens
