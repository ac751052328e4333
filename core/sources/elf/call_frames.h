// Reads call frame information, from .eh_frame or else .debug_frame. See DebugInfo for the results.
#pragma once

#include "sources/elf/elf_file.h"

namespace padlens {

std::optional<FrameRule> frame_rule_at(const ElfFile& file, uint64_t pc);
std::optional<int64_t> saved_register_offset_at(const ElfFile& file, uint64_t pc, unsigned number);

}  // namespace padlens
