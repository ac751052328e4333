#include "output/sarif.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "verbs/diff/report.h"

namespace padlens {

std::string sarif_of(const BuildDiff& diff) {
  SarifRun run;
  const auto add = [&](const char* rule, const auto& change,
                       const std::vector<std::string>& lines) {
    run.results.push_back(
        {.rule = rule,
         .is_error = !diff.counts_only_growth || change.after->size > change.before->size,
         .message = fmt::format("{}", fmt::join(lines, "\n")),
         .place = change.after->place});
  };
  for (const EnumChange& change : diff.enum_changes)
    add("enum-changed", change, lines_of(change, diff.most_listed));
  for (const TypeChange& change : diff.changes)
    add("layout-changed", change, lines_of(change, change.after->name, diff.most_listed));
  return sarif_text(run);
}

}  // namespace padlens
