#include "target/arch/aarch64/stub_file.h"

#include <elf.h>

#include <array>
#include <bit>

namespace padlens::aarch64 {

std::string stub_file(std::span<const UnwindRow> rows, AddressRange code) {
  using namespace std::string_view_literals;
  constexpr std::string_view kNames = "\0.text\0.shstrtab\0.eh_frame\0"sv;
  const auto name = [&](std::string_view text) {
    return static_cast<Elf64_Word>(kNames.find(text));
  };
  struct Headers {
    Elf64_Ehdr file;
    std::array<Elf64_Shdr, 4> sections;
  };
  const std::vector<uint8_t> table = debuggers_unwind_table(rows, code);
  Headers headers{.file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                       EV_CURRENT, ELFOSABI_GNU},
                           .e_type = ET_DYN,
                           .e_machine = EM_AARCH64,
                           .e_version = EV_CURRENT,
                           .e_shoff = offsetof(Headers, sections),
                           .e_ehsize = sizeof(Elf64_Ehdr),
                           .e_shentsize = sizeof(Elf64_Shdr),
                           .e_shnum = 4,
                           .e_shstrndx = 2}};
  // A debugger reads a section that is not writable from the file, and not from the process.
  headers.sections[1] = {.sh_name = name(".text"),
                         .sh_type = SHT_NOBITS,
                         .sh_flags = SHF_ALLOC | SHF_EXECINSTR | SHF_WRITE,
                         .sh_addr = code.begin,
                         .sh_size = code.size()};
  headers.sections[2] = {.sh_name = name(".shstrtab"),
                         .sh_type = SHT_STRTAB,
                         .sh_offset = sizeof headers,
                         .sh_size = kNames.size()};
  headers.sections[3] = {.sh_name = name(".eh_frame"),
                         .sh_type = SHT_PROGBITS,
                         .sh_offset = sizeof headers + kNames.size(),
                         .sh_size = table.size()};
  std::string file(std::from_range, std::bit_cast<std::array<char, sizeof headers>>(headers));
  return file.append(kNames).append_range(table);
}

}  // namespace padlens::aarch64
