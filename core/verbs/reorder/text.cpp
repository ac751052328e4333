#include <fmt/format.h>

#include "model/holders.h"
#include "output/explain.h"

namespace padlens {
namespace {

uint64_t lines_for(uint64_t size, uint32_t line_size) {
  return round_up(size, line_size) / line_size;
}

}  // namespace

// All but the source is a comment, so that the whole output compiles.
void print_reordering(const Reordering& reordering, const std::string& source, uint32_t line_size,
                      Page& page) {
  const Type& type = reordering.type;
  const auto comment = [&](const std::string& text, Ink ink) {
    const std::string safe = printable(text);
    for (std::string_view rest = safe; !rest.empty(); page.end_line())
      page.put(fmt::format("// {}", take_line(rest, page.style().width - 3)), ink);
  };
  const uint64_t old_lines = lines_for(type.size, line_size);
  if (reordering.size == type.size) {
    comment(fmt::format("{} stays at {}: no safe order {} smaller.", type.name,
                        counted(type.size, "byte"),
                        reordering.is_proven_smallest ? "is" : "that was tried is"),
            Ink::kStrong);
  } else {
    comment(fmt::format("{}: {} -> {} bytes by moving {}. That saves {} and {} (of {}).", type.name,
                        type.size, reordering.size,
                        counted(std::ranges::count(reordering.moved, true), "member"),
                        counted(type.size - reordering.size, "byte"),
                        counted(old_lines - lines_for(reordering.size, line_size), "cache line"),
                        old_lines),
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
  page.verbatim(source);
}

Json reorder_json(const Reordering& reordering, const std::string& source, uint32_t line_size) {
  const Type& type = reordering.type;
  Json order = Json::array();
  Json moved = Json::array();
  for (size_t i = 0; i < reordering.members.size(); ++i) {
    const Member& member = reordering.members[i];
    if (member.is_field()) order.push_back(label_of(member));
    if (reordering.moved[i]) moved.push_back(label_of(member));
  }
  return {{"type", type.name},
          {"size", type.size},
          {"best_size", reordering.size},
          {"lower_bound", reordering.lower_bound},
          {"is_smallest", reordering.is_proven_smallest},
          {"cache_lines_saved",
           lines_for(type.size, line_size) - lines_for(reordering.size, line_size)},
          {"order", std::move(order)},
          {"moved", std::move(moved)},
          {"cautions", reordering.cautions},
          {"source", source}};
}

}  // namespace padlens
