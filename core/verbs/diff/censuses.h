// Compares two saved censuses, to show what grew.
#pragma once

#include "verbs/diff/report.h"

namespace padlens {

// Whether a text is more likely the output of `census --json` than of `scan --json`.
bool is_saved_census(std::string_view text);
// Fails, naming the file and the cause, unless both are saved censuses.
CensusDiff diff_censuses(const std::string& old_path, const std::string& new_path);

}  // namespace padlens
