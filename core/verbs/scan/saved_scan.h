// `scan --json` is a stored format: every later release must open what an earlier one wrote.
#pragma once

#include "verbs/scan/records.h"

namespace padlens {

// One member a line, so that it diffs well.
std::string write_scan(const std::vector<ScannedType>& types,
                       const std::vector<std::string>& broken_budgets);
// `path` is only for messages.
std::vector<ScannedType> read_scan(std::string_view text, const std::string& path);

}  // namespace padlens
