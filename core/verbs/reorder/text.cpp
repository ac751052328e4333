#include <fmt/format.h>

#include "output/words.h"
#include "verbs/reorder/report.h"

namespace padlens {

// All but the source is a comment, so that the whole output compiles.
void print(const ReorderReport& report, Page& page) {
  if (report.names_holes) {
    page.verbatim(report.source);
    return;
  }
  const Reordering& reordering = report.reordering;
  const Type& type = reordering.type;
  const auto comment = [&](const std::string& text, Ink ink) {
    const std::string safe = printable(text);
    for (std::string_view rest = safe; !rest.empty(); page.end_line())
      page.put(fmt::format("// {}", take_line(rest, page.style().width - 3)), ink);
  };
  if (reordering.size == type.size) {
    comment(fmt::format("{} stays at {}: no safe order {} smaller.", type_text(type, page),
                        counted(type.size, "byte"),
                        reordering.is_proven_smallest ? "is" : "that was tried is"),
            Ink::kStrong);
  } else {
    comment(fmt::format("{}: {} -> {} bytes by moving {}. That saves {} and {} (of {}).",
                        type_text(type, page), type.size, reordering.size,
                        counted(std::ranges::count(reordering.moved, true), "member"),
                        counted(type.size - reordering.size, "byte"),
                        counted(report.lines_before - report.lines_after, "cache line"),
                        report.lines_before),
            Ink::kStrong);
    if (reordering.is_proven_smallest)
      comment(reordering.size <= reordering.lower_bound
                  ? "That is the lower bound."
                  : "No safe order is smaller: all were tried.",
              Ink::kFaint);
  }
  if (!reordering.is_proven_smallest)
    comment(fmt::format("A heuristic chose the order; it did not reach the lower bound of {}.",
                        reordering.lower_bound),
            Ink::kFaint);
  for (const std::string& caution : reordering.cautions) comment(caution, Ink::kPadding);
  page.verbatim(report.source);
}

}  // namespace padlens
