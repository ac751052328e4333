// The table as a hex dump. Under each byte stands the letter of the member that owns it.
#include <fmt/format.h>

#include "output/columns.h"
#include "verbs/show/text.h"

namespace padlens {
namespace {

struct Cell {
  std::string_view key = " ";
  Ink ink = Ink::kPlain;
  bool is_owned = false;
  bool is_shared = false;
};

Columns::Cell key_for(const Row& row, size_t& members) {
  // None of these reads as a hex digit, with or without colour.
  constexpr std::string_view kLetters = "ghjkmnpqrstuvwxyzGHJKLMNPQRSTUVWXYZ";
  switch (row.kind) {
    case Row::Kind::kPadding:
    case Row::Kind::kTailPadding:
      return {"░", Ink::kPadding};
    case Row::Kind::kUnused:
      return {"▒", Ink::kUnused};
    case Row::Kind::kUnknown:
      return {"?", Ink::kAlarm};
    default:
      break;
  }
  const size_t number = members++;
  return {kLetters.substr(number % kLetters.size(), 1), hue(number)};
}

std::string path_to(const Row& row, const std::string& outer) {
  if (row.step == Row::Step::kNone && row.kind == Row::Kind::kGroup) return outer;
  return outer + (outer.empty() || row.step == Row::Step::kElement ? "" : ".") + name_text(row);
}

void print_line(const Table& table, std::span<const Cell> cells, uint64_t first, Page& page) {
  constexpr size_t kOffsetColumns = 7;
  page.put(fmt::format("{:>{}}  ", first, kOffsetColumns), Ink::kFaint);
  if (table.first_bytes) {
    const ByteView bytes = ByteView(table.first_bytes->bytes).subspan(first);
    const ByteView missing = ByteView(table.first_bytes->missing).subspan(first);
    for (size_t i = 0; i < cells.size(); ++i) {
      page.put(missing[i] != 0 ? "??" : fmt::format("{:02x}", bytes[i]), cells[i].ink);
      page.pad(i % 8 == 7 ? 2 : 1);
    }
    page.pad(1);
    for (size_t i = 0; i < cells.size(); ++i) {
      const bool shows = missing[i] == 0 && bytes[i] >= ' ' && bytes[i] <= '~';
      page.put(shows ? as_chars(bytes.subspan(i, 1)) : "·", cells[i].ink);
    }
    page.end_line();
    page.pad(kOffsetColumns + 2);
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    page.put(fmt::format("{}{}", cells[i].key, cells[i].is_shared ? "+" : cells[i].key),
             cells[i].ink);
    page.pad(i % 8 == 7 ? 2 : 1);
  }
  page.end_line();
}

}  // namespace

void print_grid(const Table& table, Page& page) {
  const Type& type = *table.type;
  std::vector<Cell> cells(std::min(type.size, Table::kFirstBytes));
  const Mask padding = Coverage().masks(type, 0, cells.size()).padding;
  Columns legend({{""}, {"offset", true}, {"size", true}, {"member", false, 24}, {"", false, 16}});
  std::vector<std::string> paths;  // Of the row at each depth.
  size_t members = 0;
  for (const Row& row : table.rows) {
    paths.resize(row.depth);
    paths.push_back(path_to(row, paths.empty() ? "" : paths.back()));
    if (row.kind == Row::Kind::kGroup || row.range.first_byte() >= cells.size() ||
        row.range.size.is_zero())
      continue;
    const Columns::Cell key = key_for(row, members);
    for (uint64_t byte = row.range.first_byte();
         byte < std::min<uint64_t>(row.range.end().ceil_bytes(), cells.size()); ++byte) {
      Cell& cell = cells[byte];
      if (padding[byte] == 0xff) {
        cell = {.key = "░", .ink = Ink::kPadding, .is_owned = true};
      } else if (!cell.is_owned || row.kind == Row::Kind::kUnused) {
        cell = {.key = key.text, .ink = key.ink, .is_owned = true};
      } else {
        cell.is_shared = true;
      }
    }
    legend.add(
        {key,
         {offset_text(row.range.offset)},
         {offset_text(row.range.size)},
         {row.is_hole() ? name_text(row) : paths.back(), key.ink},
         {value_text(row).value_or(table.has_value() ? "unavailable" : "")},
         {row.alarms.empty() ? "" : "! " + alarm_text(row.alarms.front(), row), Ink::kAlarm}});
  }
  print_heading(table, page);
  const size_t per_line = page.style().width >= 78 ? 16 : 8;
  for (size_t first = 0; first < cells.size(); first += per_line) {
    print_line(table, std::span(cells).subspan(first, std::min(per_line, cells.size() - first)),
               first, page);
  }
  if (cells.size() < type.size)
    page.paragraph(fmt::format("The grid shows the first {} bytes.", cells.size()), Ink::kFaint);
  if (std::ranges::any_of(cells, &Cell::is_shared))
    page.paragraph("+ marks a byte that has several owners.", Ink::kFaint);
  page.blank_line();
  legend.print(page);
  print_totals(table, page);
  if (table.references) print_references(*table.references, page);
}

}  // namespace padlens
