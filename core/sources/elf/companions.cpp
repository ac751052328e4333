#include "sources/elf/companions.h"

#include <fcntl.h>

#include <functional>

#include "sources/elf/sections.h"
#include "support/error.h"

namespace padlens {

Dwarf* Companions::with_type_units(Dwarf* dwarf) {
  const std::vector<Section> sections = sections_of(dwarf_getelf(dwarf));
  bool has_new_section = false;
  for (const std::string_view name :
       {".debug_info", ".debug_types", ".debug_info.dwo", ".debug_types.dwo"}) {
    std::vector<Section> parts = sections;
    std::erase_if(parts, [&](const Section& section) { return section.name != name; });
    const auto is_grouped = [](const Section& section) {
      return (section.header.sh_flags & SHF_GROUP) != 0;
    };
    if (parts.size() < 2 && std::ranges::none_of(parts, is_grouped)) continue;
    // The compile unit stays first, as other sections count their offsets from it.
    std::ranges::stable_partition(parts, std::not_fn(is_grouped));
    std::vector<uint8_t>& joined = joined_sections_.emplace_back();
    for (const Section& part : parts) {
      elf_compress(part.handle, 0, 0);
      joined.append_range(content_of(part.handle));
    }
    Section& first = parts.front();
    has_new_section |= is_grouped(first);
    first.header.sh_flags &= ~GElf_Xword{SHF_GROUP};
    if (!replace_content(first, joined))
      fail("its type units cannot be joined: {}", elf_errmsg(-1));
  }
  Dwarf* reopened = has_new_section ? reopen(dwarf) : nullptr;
  return reopened != nullptr ? reopened : dwarf;
}

Dwarf* Companions::open(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return nullptr;
  return keep(dwarf_begin(files_.emplace_back(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).get(),
                          DWARF_C_READ));
}

std::string supplementary_file_of(Dwarf* dwarf) {
  // The name follows a version of two bytes, and a byte that is set in the supplementary file.
  constexpr size_t kNameOffset = 3;
  std::string_view rest = as_chars(section_content(dwarf_getelf(dwarf), ".debug_sup"));
  rest.remove_prefix(std::min(rest.size(), kNameOffset));
  return std::string(rest.substr(0, rest.find('\0')));
}

}  // namespace padlens
