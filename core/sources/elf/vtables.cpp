#include "sources/elf/vtables.h"

#include "sources/debug_info.h"
#include "sources/elf/sections.h"

namespace padlens {

Vtables::Vtables(std::span<Dwfl_Module* const> modules, const Target& target) : target_(target) {
  for (Dwfl_Module* module : modules) {
    for_each_symbol(module, [&](std::string_view name, const GElf_Sym& symbol, uint64_t address) {
      if (!name.starts_with("_ZTV") && !name.starts_with("_ZTI")) return;
      const std::string spelled = demangled("_ZTS" + std::string(name.substr(4)));
      std::string type =
          canonical_name(spelled.substr(std::min(spelled.size(), sizeof "typeinfo name for")));
      if (name.starts_with("_ZTI")) {
        Dwarf_Addr bias = 0;
        const bool is_placed_by_us = is_object_file(dwfl_module_getelf(module, &bias));
        type_infos_.try_emplace(std::move(type), is_placed_by_us ? address : symbol.st_value);
        return;
      }
      const auto [entry, is_new] =
          places_.try_emplace(std::move(type), Place{module, address, symbol.st_size});
      if (!is_new && GELF_ST_BIND(symbol.st_info) == STB_LOCAL) entry->second.size = 0;
    });
  }
}

const std::vector<uint64_t>& Vtables::relocated_offsets(Elf* elf, Elf_Scn* section) {
  const auto [entry, is_new] = relocated_.try_emplace(section);
  GElf_Shdr own;
  if (!is_new || gelf_getshdr(section, &own) == nullptr) return entry->second;
  const bool by_section = is_object_file(elf);
  for (const Section& table : sections_of(elf)) {
    const unsigned kind = table.header.sh_type;
    if ((kind != SHT_RELA && kind != SHT_REL) ||
        (by_section && table.header.sh_info != elf_ndxscn(section)))
      continue;
    Elf_Data* data = elf_getdata(table.handle, nullptr);
    GElf_Rela with_addend;
    GElf_Rel plain;
    for (int i = 0; kind == SHT_RELA ? gelf_getrela(data, i, &with_addend) != nullptr
                                     : gelf_getrel(data, i, &plain) != nullptr;
         ++i) {
      const uint64_t offset = (kind == SHT_RELA ? with_addend.r_offset : plain.r_offset) -
                              (by_section ? 0 : own.sh_addr);
      if (offset < own.sh_size) entry->second.push_back(offset);
    }
  }
  std::ranges::sort(entry->second);
  return entry->second;
}

VtableWords Vtables::of(const std::string& class_name) {
  const auto found = places_.find(canonical_name(class_name));
  const auto type_info =
      found != places_.end() ? type_infos_.find(found->first) : type_infos_.end();
  if (type_info == type_infos_.end()) return {};
  const Place& place = found->second;
  Dwarf_Addr start = place.address;
  Dwarf_Addr bias = 0;
  Elf_Scn* section = dwfl_module_address_section(place.module, &start, &bias);
  const ByteView bytes = content_of(section, start);
  Elf* elf = dwfl_module_getelf(place.module, &bias);
  const std::vector<uint64_t>& relocated = relocated_offsets(elf, section);
  const uint64_t size = target_.pointer_size;
  VtableWords words;
  for (uint64_t at = 0; at + size <= std::min<uint64_t>(bytes.size(), place.size); at += size) {
    const auto value = static_cast<uint64_t>(read_unsigned(bytes.subspan(at, size), target_.order));
    // A program at a fixed address has no relocations, and libdwfl drops those that it applies to
    // an object file. The pointer to the type info is enough.
    const bool is_pointer = (value != 0 && value == type_info->second) ||
                            std::ranges::binary_search(relocated, start + at);
    words.push_back(is_pointer ? std::nullopt : std::optional(value));
  }
  return words;
}

}  // namespace padlens
