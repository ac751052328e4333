#include "output/sarif.h"

#include <fmt/format.h>

#include "verbs/scan/report.h"

namespace padlens {

// With budgets, only those are checked. Otherwise each finding is a warning.
std::string sarif_of(const ScanReport& report) {
  constexpr std::array kRules = {"no-padding", "no-padding", "size-budget", "false-sharing"};
  SarifRun run;
  for (const BrokenBudget& budget : report.broken_budgets)
    run.results.push_back(
        {.rule = kRules.at(std::to_underlying(budget.kind)),
         .message = budget_text(budget),
         .place = budget.type != nullptr ? budget.type->place : budget.global->place});
  if (report.has_budgets) return sarif_text(run);
  const auto warn = [&](std::string rule, const std::string& name, const SourceLine& place,
                        const std::string& text) {
    run.results.push_back({.rule = std::move(rule),
                           .is_error = false,
                           .message = fmt::format("{}: {}", name, text),
                           .place = place});
  };
  for (const SharingGlobal& global : report.sharing_globals)
    warn("false-sharing", global.name, global.place, sharing_text(global.sharing));
  for (const ScannedType& type : report.scan.types) {
    if (type.is_system && !report.lists_system_types) continue;
    if (type.sharing) {
      warn("false-sharing", type.name, type.place, sharing_text(*type.sharing));
    } else if (type.saving() != 0) {
      warn("reorderable", type.name, type.place,
           fmt::format("another order of its members takes {} bytes, not {}.",
                       type.size - type.saving(), type.size));
    }
    if (type.has_namesake)
      warn("two-layouts", type.name, type.place,
           fmt::format("its name has several layouts. This one is {}.", namesake_text(type)));
  }
  return sarif_text(run);
}

}  // namespace padlens
