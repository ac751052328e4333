#pragma once

#include "sources/debug_info.h"

namespace padlens {

// For an ELF file, or an archive of them.
std::shared_ptr<DebugInfo> open_elf(const std::string& path, DebugInfoOptions options);

}  // namespace padlens
