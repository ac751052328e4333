// The report of `reorder`.
#pragma once

#include "abi/smallest_order.h"
#include "output/json.h"
#include "output/page.h"

namespace padlens {

struct ReorderReport {
  Reordering reordering;
  std::string source;
  // The order was kept, and the source names each hole.
  bool names_holes = false;
  uint64_t lines_before = 0;  // Cache lines.
  uint64_t lines_after = 0;
};

void print(const ReorderReport& report, Page& page);
Json json_of(const ReorderReport& report);

}  // namespace padlens
