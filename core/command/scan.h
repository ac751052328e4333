// What `scan` and `diff` share.
#pragma once

#include "analysis/scan.h"
#include "command/context.h"

namespace padlens {

// The types point into `program`, which is filled from `paths`.
std::vector<ScannedType> scan_files(Context& context, Program& program,
                                    const std::vector<std::string>& paths);
void apply_filters(const Options& options, std::vector<ScannedType>& types);

}  // namespace padlens
