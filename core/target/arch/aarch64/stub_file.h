// The stubs lie in no module, so a debugger learns of them from an ELF file of their own.
#pragma once

#include <string>

#include "target/arch/aarch64/unwind_table.h"

namespace padlens::aarch64 {

// It has their addresses and their unwind table, and no code.
std::string stub_file(std::span<const UnwindRow> rows, AddressRange code);

}  // namespace padlens::aarch64
