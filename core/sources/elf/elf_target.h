// The target that an ELF file was built for.
#pragma once

#include <gelf.h>

#include "model/target.h"

namespace padlens {

const Target& target_of_elf(Elf* elf, const GElf_Ehdr& header);

}  // namespace padlens
