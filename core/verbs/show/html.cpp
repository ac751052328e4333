#include "output/html.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "verbs/show/text.h"

namespace padlens {
namespace {

DrawnRow drawn_row(const Row& row, const Table& table) {
  using enum DrawnRow::Kind;
  DrawnRow drawn{.depth = row.depth, .name = name_text(row), .type = row.type, .range = row.range};
  drawn.kind = row.is_padding()                  ? kPadding
               : row.is_fold()                   ? kFold
               : row.kind == Row::Kind::kUnused  ? kUnused
               : row.kind == Row::Kind::kUnknown ? kUnknown
               : row.kind == Row::Kind::kGroup   ? kGroup
                                                 : kMember;
  if (row.step == Row::Step::kNone && row.type != nullptr && row.type->as_record() != nullptr &&
      !row.type->is_anonymous)
    drawn.name = fmt::format("{} {}", row.name, short_type_name(row.type->name, Scopes::kDrop));
  std::vector<std::string> parts = {
      value_text(row).value_or(table.has_value() ? "unavailable" : "")};
  for (const Alarm& alarm : row.alarms) parts.push_back(alarm_text(alarm, row));
  parts.push_back(remark_text(row));
  std::erase(parts, "");
  drawn.detail = fmt::format("{}", fmt::join(parts, "; "));
  return drawn;
}

}  // namespace

Drawing drawing_of(const Table& table, bool links_records) {
  Drawing drawing{.size = table.type->size};
  std::optional<unsigned> closed_depth;
  for (const Row& row : table.rows) {
    if (closed_depth && row.depth > *closed_depth) continue;
    closed_depth.reset();
    drawing.rows.push_back(drawn_row(row, table));
    const bool has_own_drawing = row.type != nullptr && row.type->as_record() != nullptr &&
                                 !row.type->is_anonymous && row.step != Row::Step::kNone;
    if (links_records && row.kind == Row::Kind::kGroup && has_own_drawing && row.type->is_dense()) {
      drawing.rows.back().kind = DrawnRow::Kind::kMember;
      closed_depth = row.depth;
    }
  }
  return drawing;
}

}  // namespace padlens
