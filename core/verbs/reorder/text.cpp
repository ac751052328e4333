#include <fmt/format.h>
#include <fmt/ranges.h>

#include "output/words.h"
#include "verbs/reorder/report.h"

namespace padlens {

std::string moves_text(const std::vector<Move>& moves) {
  std::vector<std::string> phrases;
  for (const auto& [member, after] : moves)
    phrases.push_back(after ? fmt::format("move `{}` after `{}`", member, *after)
                            : fmt::format("move `{}` to the front", member));
  return fmt::format("{}", fmt::join(phrases, ", "));
}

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
    comment(fmt::format("{}: {} -> {} bytes if you {}.", type_text(type, page), type.size,
                        reordering.size, moves_text(report.moves)),
            Ink::kStrong);
    comment(
        fmt::format("That saves {} and {} (of {}).", counted(type.size - reordering.size, "byte"),
                    counted(report.lines_before - report.lines_after, "cache line"),
                    report.lines_before),
        Ink::kPlain);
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
  if (!report.rewrite_command.empty()) {
    comment("This moves them in initialisers too; add each other file that has one:", Ink::kFaint);
    page.verbatim("//   " + printable(report.rewrite_command) + "\n");
  }
  page.verbatim(report.source);
}

}  // namespace padlens
