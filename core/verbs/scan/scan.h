// What `scan` and `diff` share.
#pragma once

#include "verbs/context.h"
#include "verbs/scan/records.h"

namespace padlens {

// The types point into `program`, which is filled from `paths`.
std::vector<ScannedType> scan_files(Program& program, const std::vector<std::string>& paths);
// Each pattern, and the record that it names if it is a typedef.
std::vector<NameQuery> name_queries(const std::vector<std::string>& patterns, Program& program);
void apply_filters(const Options& options, const std::vector<NameQuery>& names,
                   std::vector<ScannedType>& types);

}  // namespace padlens
