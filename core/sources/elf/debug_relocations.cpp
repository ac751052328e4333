#include "sources/elf/debug_relocations.h"

#include "model/bits.h"
#include "sources/elf/elf_target.h"
#include "sources/elf/sections.h"

namespace padlens {
namespace {

struct PlainRelocation {
  uint16_t machine;
  uint32_t type;
  uint8_t size;
};

// The numbers are those of each machine's ELF supplement. elf.h lacks most of their names.
constexpr uint16_t kLanai = 244;
constexpr uint16_t kVectorEngine = 251;
// clang-format off
constexpr PlainRelocation kPlainRelocations[] = {
    {EM_AVR, 1, 4}, {EM_AVR, 4, 2},
    {EM_MSP430, 1, 4}, {EM_MSP430, 3, 2}, {EM_MSP430, 5, 2},
    {EM_MIPS, 2, 4}, {EM_MIPS, 18, 8}, {EM_MIPS, 39, 4}, {EM_MIPS, 41, 8},
    {EM_LOONGARCH, 1, 4}, {EM_LOONGARCH, 2, 8},
    {EM_QDSP6, 6, 4},
    {EM_XTENSA, 1, 4},
    {EM_AMDGPU, 6, 4}, {EM_AMDGPU, 3, 8},
    {kLanai, 4, 4},
    {kVectorEngine, 1, 4}, {kVectorEngine, 2, 8},
    // libdwfl knows these, but gives up on an object file whose sections it cannot inflate.
    {EM_X86_64, R_X86_64_32, 4}, {EM_X86_64, R_X86_64_64, 8},
    {EM_386, R_386_32, 4},
    {EM_AARCH64, R_AARCH64_ABS32, 4}, {EM_AARCH64, R_AARCH64_ABS64, 8},
    {EM_ARM, R_ARM_ABS32, 4},
    {EM_RISCV, R_RISCV_32, 4}, {EM_RISCV, R_RISCV_64, 8},
};
// clang-format on

// libdwfl leaves in place the relocations that it does not know. The first of .debug_info is in the
// header of a unit, and is of the plainest kind, so with that one left none was applied.
bool is_unrelocated(Elf* elf) {
  constexpr uint64_t kLongestUnitHeader = 24;
  if (!is_object_file(elf)) return false;
  return std::ranges::any_of(sections_of(elf), [](const Section& section) {
    if (section.header.sh_size == 0 || !section.name.starts_with(".rel") ||
        !section.name.ends_with("debug_info"))
      return false;
    Elf_Data* entries = elf_getdata(section.handle, nullptr);
    GElf_Rel plain{};
    GElf_Rela with_addend{};
    return (gelf_getrel(entries, 0, &plain) != nullptr && plain.r_offset < kLongestUnitHeader) ||
           (gelf_getrela(entries, 0, &with_addend) != nullptr &&
            with_addend.r_offset < kLongestUnitHeader);
  });
}

// Any other kind is left alone. Those hold distances in code, which no type depends on.
// Returns whether the first entry was applied.
bool apply(Elf* elf, const GElf_Ehdr& file, const Section& table) {
  const ByteOrder order = byte_order_of(file);
  Elf_Data* entries = elf_getdata(table.handle, nullptr);
  Elf_Data* symbols = elf_getdata(elf_getscn(elf, table.header.sh_link), nullptr);
  const Elf_Data* content = elf_getdata(elf_getscn(elf, table.header.sh_info), nullptr);
  if (content == nullptr || content->d_buf == nullptr) return false;
  const std::span bytes(static_cast<uint8_t*>(content->d_buf), content->d_size);
  const bool has_addends = table.header.sh_type == SHT_RELA;
  bool is_first_applied = false;
  GElf_Rela entry{};
  GElf_Rel plain{};
  for (int i = 0; has_addends ? gelf_getrela(entries, i, &entry) != nullptr
                              : gelf_getrel(entries, i, &plain) != nullptr;
       ++i) {
    if (!has_addends) entry = {plain.r_offset, plain.r_info, 0};
    uint64_t number = GELF_R_SYM(entry.r_info);
    uint64_t type = GELF_R_TYPE(entry.r_info);
    // 64-bit MIPS has a symbol's four bytes and then four of one byte each, the type last.
    if (file.e_machine == EM_MIPS && file.e_ident[EI_CLASS] == ELFCLASS64) {
      number = order == ByteOrder::kLittle ? type : number;
      type = (order == ByteOrder::kLittle ? entry.r_info >> 56 : entry.r_info) & 0xff;
    }
    const auto* kind = std::ranges::find_if(kPlainRelocations, [&](const PlainRelocation& known) {
      return known.machine == file.e_machine && known.type == type;
    });
    GElf_Sym symbol;
    if (kind == std::end(kPlainRelocations) || entry.r_offset > bytes.size() ||
        kind->size > bytes.size() - entry.r_offset ||
        gelf_getsym(symbols, static_cast<int>(number), &symbol) == nullptr)
      continue;
    // libdwfl has given each section that is loaded an address.
    GElf_Shdr section{};
    if (symbol.st_shndx < SHN_LORESERVE) gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section);
    const std::span place = bytes.subspan(entry.r_offset, kind->size);
    const uint64_t addend =
        has_addends ? entry.r_addend : static_cast<uint64_t>(read_unsigned(place, order));
    write_unsigned(place, section.sh_addr + symbol.st_value + addend, order);
    is_first_applied |= i == 0;
  }
  return is_first_applied;
}

}  // namespace

bool finish_relocating(Dwarf* dwarf) {
  Elf* elf = dwarf_getelf(dwarf);
  GElf_Ehdr file;
  if (!is_unrelocated(elf) || gelf_getehdr(elf, &file) == nullptr) return true;
  bool is_relocated = true;
  for (const Section& section : sections_of(elf)) {
    if ((section.header.sh_type != SHT_REL && section.header.sh_type != SHT_RELA) ||
        !section.name.contains(".debug_"))
      continue;
    const bool is_applied = apply(elf, file, section);
    is_relocated &= is_applied || !section.name.ends_with("debug_info");
  }
  return is_relocated;
}

}  // namespace padlens
