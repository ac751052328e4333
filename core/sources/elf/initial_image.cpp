#include "sources/elf/initial_image.h"

namespace padlens {

InitialImage::InitialImage(Elf* elf, const Target& target) : target_(target) {
  const std::vector<Section> all = sections_of(elf);
  for (const Section& section : all) {
    const GElf_Shdr& header = section.header;
    if ((header.sh_flags & SHF_ALLOC) == 0 || header.sh_size == 0) continue;
    ((header.sh_flags & SHF_TLS) != 0 ? thread_sections_ : sections_)
        .push_back({{header.sh_addr, header.sh_addr + header.sh_size}, section});
  }
  for (std::vector<LoadedSection>* list : {&sections_, &thread_sections_})
    std::ranges::sort(*list, {}, [](const LoadedSection& loaded) { return loaded.range.begin; });
  for (const Section& section : all) {
    if (section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL)
      read_relocations(elf, section);
  }
}

void InitialImage::read_relocations(Elf* elf, const Section& table) {
  // An object file has a table for each section, and its offsets count from that section's start.
  const bool is_linked = !is_object_file(elf);
  GElf_Shdr owner{};
  if (!is_linked) gelf_getshdr(elf_getscn(elf, table.header.sh_info), &owner);
  const bool is_for_data = is_linked ? (table.header.sh_flags & SHF_ALLOC) != 0
                                     : (owner.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
  if (!is_for_data) return;

  Elf_Data* entries = elf_getdata(table.handle, nullptr);
  Elf_Data* symbols = elf_getdata(elf_getscn(elf, table.header.sh_link), nullptr);
  const bool has_addends = table.header.sh_type == SHT_RELA;
  for (int i = 0;; ++i) {
    GElf_Rela entry{};
    GElf_Rel plain{};
    if (has_addends ? gelf_getrela(entries, i, &entry) == nullptr
                    : gelf_getrel(entries, i, &plain) == nullptr)
      return;
    if (!has_addends) entry = {plain.r_offset, plain.r_info, 0};
    const uint64_t address = owner.sh_addr + entry.r_offset;
    const LoadedSection* holder = find_by_address(sections_, address);
    GElf_Sym symbol{};
    const bool has_symbol = GELF_R_SYM(entry.r_info) != 0;
    gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol);

    RelocatedWord word{.size = target_.pointer_size};
    if (holder != nullptr && holder->section.header.sh_type == SHT_NOBITS && has_symbol) {
      // The loader copies a library's whole variable to here.
      word.size = symbol.st_size;
    } else if (is_linked && (!has_symbol || symbol.st_shndx != SHN_UNDEF)) {
      // Without addends in the table, the word itself holds one.
      std::array<uint8_t, sizeof(uint64_t)> in_place{};
      const std::span bytes = std::span(in_place).first(target_.pointer_size);
      if (!has_addends) read(address, bytes);
      word.value = symbol.st_value + entry.r_addend +
                   static_cast<uint64_t>(read_unsigned(bytes, target_.order));
    }
    relocated_[address] = word;
  }
}

std::vector<Region> InitialImage::regions() const {
  std::vector<Region> regions;
  for (const auto& [range, section] : sections_) {
    regions.push_back({.range = range,
                       .is_writable = (section.header.sh_flags & SHF_WRITE) != 0,
                       .is_executable = (section.header.sh_flags & SHF_EXECINSTR) != 0});
  }
  return regions;
}

size_t InitialImage::read_from(const std::vector<LoadedSection>& sections, uint64_t address,
                               std::span<uint8_t> out) const {
  const LoadedSection* holder = find_by_address(sections, address);
  if (holder == nullptr) return 0;
  out = out.first(std::min<uint64_t>(out.size(), holder->range.end - address));
  // A separate debug file marks all sections as taking no room, also those that have content.
  const std::string_view name = holder->section.name;
  if (holder->section.header.sh_type != SHT_NOBITS) {
    const ByteView content = content_of(holder->section.handle, address - holder->range.begin);
    out = out.first(std::min(out.size(), content.size()));
    std::ranges::copy(content.first(out.size()), out.begin());
  } else if (name.find("bss") != std::string_view::npos) {
    std::ranges::fill(out, 0);
  } else {
    return 0;
  }

  auto next = relocated_.upper_bound(address);
  if (next != relocated_.begin()) --next;
  for (; next != relocated_.end() && next->first < address + out.size(); ++next) {
    const auto& [start, word] = *next;
    if (start + word.size <= address) continue;
    if (!word.value) return std::max(start, address) - address;
    std::array<uint8_t, sizeof(uint64_t)> bytes{};
    write_unsigned(std::span(bytes).first(word.size), *word.value, target_.order);
    for (uint64_t at = std::max(start, address);
         at < std::min(start + word.size, address + out.size()); ++at)
      out[at - address] = bytes.at(at - start);
  }
  return out.size();
}

}  // namespace padlens
