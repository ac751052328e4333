#include <fmt/format.h>
#include <fmt/ranges.h>

#include "output/columns.h"
#include "output/words.h"
#include "verbs/abi/report.h"

namespace padlens {
namespace {

// Targets that agree share a column.
struct Group {
  std::vector<std::string> cells;
  std::vector<std::string_view> targets;
};

std::vector<std::string> cells_of(const Type& original, const Type& moved) {
  std::vector<std::string> cells;
  for (const Member& member : moved.as_record()->members)
    cells.push_back(fmt::format("{}+{}", offset_text(member.offset), offset_text(member.size)));
  cells.resize(original.as_record()->members.size());
  cells.insert(cells.end(), {std::to_string(moved.size), std::to_string(moved.align),
                             offset_text(moved.padding_bits)});
  return cells;
}

void print_groups(const AbiComparison& comparison, const std::vector<Group>& all, size_t first,
                  size_t count, Page& page) {
  std::vector<Columns::Column> titles = {{"offset+size", false, 16}};
  for (size_t i = first; i < first + count; ++i)
    titles.push_back({std::string(1, static_cast<char>('A' + i)), true});
  titles.push_back({""});
  std::vector<std::string> names;
  for (const Member& member : comparison.type.as_record()->members)
    names.push_back(member.is_base() ? type_text(member.name, page) : label_of(member));
  names.insert(names.end(), {"= size", "= alignment", "= padding"});
  Columns columns(titles);
  for (size_t row = 0; row < names.size(); ++row) {
    const auto parts = [&](const Group& group) { return group.cells[row] != all[0].cells[row]; };
    columns.put({names[row]});
    for (const Group& group : std::span(all).subspan(first, count)) {
      columns.put({group.cells[row] + (parts(group) ? "*" : " "),
                   parts(group) ? Ink::kPadding : Ink::kPlain});
    }
    columns.end_row();
  }
  columns.print(page);
  page.blank_line();
}

}  // namespace

void print(const AbiComparison& comparison, Page& page) {
  std::vector<Group> groups;
  size_t widest = 1;
  for (const AbiComparison::Outcome& outcome : comparison.outcomes) {
    if (outcome.type == nullptr) continue;
    const std::vector<std::string> cells = cells_of(comparison.type, *outcome.type);
    for (const std::string& cell : cells) widest = std::max(widest, cell.size() + 3);
    auto group = std::ranges::find(groups, cells, &Group::cells);
    if (group == groups.end()) group = groups.insert(groups.end(), {cells});
    group->targets.push_back(outcome.target->name);
    if (outcome.target->is_same_machine(*comparison.type.target))
      std::iter_swap(groups.begin(), group);
  }
  page.paragraph(fmt::format("{} has {} on these targets.{}", type_text(comparison.type, page),
                             counted(groups.size(), "layout"),
                             groups.size() > 1 ? " * marks where one parts from A." : ""),
                 Ink::kStrong);
  page.blank_line();
  const size_t per_table = std::max<size_t>((page.style().width - 20) / widest, 1);
  for (size_t first = 0; first < groups.size(); first += per_table)
    print_groups(comparison, groups, first, std::min(per_table, groups.size() - first), page);
  for (char letter = 'A'; const Group& group : groups)
    page.paragraph(fmt::format("{}: {}", letter++, fmt::join(group.targets, ", ")));
  const auto group_of = [&](std::string_view name) {
    return std::ranges::find_if(
        groups, [&](const Group& group) { return std::ranges::contains(group.targets, name); });
  };
  if (group_of("arm-none-eabi") != group_of("arm-none-eabi-gcc"))
    page.paragraph(
        "arm-none-eabi is as clang has it. arm-none-eabi-gcc makes each enum as small as its "
        "values allow.",
        Ink::kFaint);
  for (const AbiComparison::Outcome& outcome : comparison.outcomes) {
    if (outcome.type == nullptr)
      page.paragraph(fmt::format("Not on {}: {}", outcome.target->name, outcome.problem),
                     Ink::kFaint);
  }
  page.paragraph(
      fmt::format("Laid out by {}. An #if in the source cannot be seen.", comparison.rules),
      Ink::kFaint);
}

}  // namespace padlens
