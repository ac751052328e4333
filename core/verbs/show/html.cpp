#include "output/html.h"

#include <fmt/format.h>

#include "verbs/show/text.h"

namespace padlens {
namespace {

DrawnRow drawn_row(const Row& row, const Table& table) {
  DrawnRow drawn{.name = name_text(row), .type = row.type, .range = row.range};
  if (row.is_padding()) drawn.kind = DrawnRow::Kind::kPadding;
  if (row.kind == Row::Kind::kUnused) drawn.kind = DrawnRow::Kind::kUnused;
  if (row.kind == Row::Kind::kUnknown) drawn.kind = DrawnRow::Kind::kUnknown;
  std::vector<std::string> alarms;
  for (const Alarm& alarm : row.alarms) alarms.push_back(alarm_text(alarm, row));
  const std::string value = value_text(row).value_or(table.has_value() ? "unavailable" : "");
  drawn.detail = trimmed(fmt::format("{} {} {}", value, fmt::join(alarms, ", "), remark_text(row)));
  return drawn;
}

}  // namespace

std::string html_of(std::span<const Table> tables, const std::string& title) {
  std::vector<DrawnType> types;
  for (const Table& table : tables) {
    const Type& type = *table.type;
    types.push_back(
        {.name = table.label.empty() ? type.name : fmt::format("{}: {}", table.label, type.name),
         .type = &type,
         .place = place_of(type),
         .line_size = table.line_size,
         .start_in_line = table.address.value_or(0) % table.line_size,
         .smaller = table.smaller_order ? &*table.smaller_order : nullptr,
         .first_bytes = table.first_bytes ? &*table.first_bytes : nullptr});
    for (const Row& row : table.rows) {
      if (row.kind != Row::Kind::kGroup && row.range.first_byte() < kDrawnBytes)
        types.back().rows.push_back(drawn_row(row, table));
    }
  }
  return html_page(title, types);
}

}  // namespace padlens
