// Promises about types that a build can be checked against: no padding, or a largest size.
#pragma once

#include "verbs/context.h"
#include "verbs/scan/report.h"

namespace padlens {

constexpr RepeatedOption kNoPadding{
    {.name = "--no-padding", .value = "GLOB", .help = "Budget: such types have no padding"}};
constexpr RepeatedOption kBudget{{.name = "--budget",
                                  .value = "GLOB=BYTES",
                                  .help = "Budget: such types are at most this large"}};

std::vector<BrokenBudget> broken_budgets(Context& context, const std::vector<ScannedType>& types);

}  // namespace padlens
