// Findings as SARIF 2.1.0, which code hosts show beside the lines that they name.
#pragma once

#include <string>
#include <vector>

#include "model/type.h"

namespace padlens {

struct SarifResult {
  std::string rule;
  bool is_error = true;  // Else a warning.
  bool is_suppressed = false;
  std::string message;
  SourceLine place;
  std::vector<std::pair<std::string, SourceLine>> related;
};

struct SarifRun {
  std::vector<SarifResult> results;
  std::vector<std::string> gaps;  // What was not checked.
  bool is_complete = true;
};

std::string sarif_text(const SarifRun& run);

}  // namespace padlens
