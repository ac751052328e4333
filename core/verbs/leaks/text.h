#pragma once

#include "output/json.h"
#include "verbs/leaks/report.h"

namespace padlens {

// With `progress`, the object's table too.
void print_finding(const Finding& finding, Page& page, Progress* progress = nullptr);
void print_leak_report(const LeakReport& report, Page& page);
Json leak_report_json(const LeakReport& report);

}  // namespace padlens
