// The target that an ELF file was built for.
#pragma once

#include <gelf.h>

#include "model/target.h"

namespace padlens {

inline ByteOrder byte_order_of(const GElf_Ehdr& header) {
  return header.e_ident[EI_DATA] == ELFDATA2MSB ? ByteOrder::kBig : ByteOrder::kLittle;
}

const Target& target_of_elf(Elf* elf, const GElf_Ehdr& header);

}  // namespace padlens
