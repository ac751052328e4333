// Debug info for a file that has types and nothing else: no code, no symbols and no variables.
#pragma once

#include "sources/debug_info.h"

namespace padlens {

std::shared_ptr<DebugInfo> types_only(const std::string& path, const Target& target,
                                      std::unique_ptr<TypeSource> types);

}  // namespace padlens
