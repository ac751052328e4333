#include "sources/elf/elf_target.h"

#include "abi/targets.h"
#include "sources/elf/sections.h"

namespace padlens {
namespace {

// ARM's build attributes are pairs of a tag and a value, which is a string or a number. All those
// that come before the size of enums fit a byte each.
bool has_short_enums(Elf* elf) {
  constexpr char kProcessorName = 5;
  constexpr char kRawProcessorName = 4;
  constexpr char kConformance = 67;
  constexpr char kEnumSize = 26;
  // A format's letter, a length, "aeabi", the tag for the whole file and another length.
  constexpr size_t kHeaderSize = 16;
  std::string_view rest = as_chars(section_content(elf, ".ARM.attributes"));
  rest.remove_prefix(std::min(rest.size(), kHeaderSize));
  while (rest.size() >= 2 && rest[0] != kEnumSize) {
    const bool is_text =
        rest[0] == kProcessorName || rest[0] == kRawProcessorName || rest[0] == kConformance;
    rest.remove_prefix(is_text ? std::min(rest.find('\0'), rest.size() - 1) + 1 : 2);
  }
  return rest.size() >= 2 && rest[1] == 1;
}

}  // namespace

const Target& target_of_elf(Elf* elf, const GElf_Ehdr& header) {
  const bool wide = header.e_ident[EI_CLASS] == ELFCLASS64;
  const bool is_android = !section_content(elf, ".note.android.ident").empty();
  const auto triple = [&]() -> std::string_view {
    switch (header.e_machine) {
      case EM_X86_64:
        return !wide ? "x32" : is_android ? "x86_64-linux-android" : "x86_64";
      case EM_386:
        return is_android ? "i386-linux-android" : "i386";
      case EM_AARCH64:
        return "aarch64";
      case EM_ARM:
        return has_short_enums(elf) ? "arm-none-eabi-gcc" : "arm";
      case EM_RISCV:
        return wide ? "riscv64" : "riscv32";
      case EM_S390:
        return "s390x";
      case EM_AVR:
        return "avr";
      case EM_MSP430:
        return "msp430";
      case EM_MIPS:
        return wide ? "" : header.e_ident[EI_DATA] == ELFDATA2MSB ? "mips" : "mipsel";
      case EM_PPC64:
        return "ppc64le";
      default:
        return "";
    }
  }();
  return target_of_file(triple, wide ? 8 : 4, byte_order_of(header));
}

}  // namespace padlens
