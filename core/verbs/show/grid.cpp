#include <fmt/format.h>

#include "model/holders.h"
#include "output/columns.h"
#include "verbs/show/text.h"

namespace padlens {
namespace {

constexpr uint64_t kLargestGrid = 4096;

struct Cell {
  std::string_view key = " ";
  Ink ink = Ink::kPlain;
  bool is_shared = false;
};

Columns::Cell key_for(const Row& row, size_t& members) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  switch (row.kind) {
    case Row::Kind::kPadding:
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

void print_line(const Table& table, std::span<const Cell> cells, uint64_t first, Page& page) {
  constexpr size_t kOffsetColumns = 7;
  page.put(fmt::format("{:>{}}  ", first, kOffsetColumns), Ink::kFaint);
  if (Content* content = table.object.content.get()) {
    const Slice line = content->slice(first, cells.size());
    for (size_t i = 0; i < cells.size(); ++i) {
      page.put(line.missing[i] != 0 ? "??" : fmt::format("{:02x}", line.bytes[i]), cells[i].ink);
      page.pad(i % 8 == 7 ? 2 : 1);
    }
    page.pad(1);
    for (size_t i = 0; i < cells.size(); ++i) {
      const bool shows = line.missing[i] == 0 && line.bytes[i] >= ' ' && line.bytes[i] <= '~';
      page.put(shows ? as_chars(line.bytes.subspan(i, 1)) : "·", cells[i].ink);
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
  const Type& type = *table.object.type;
  std::vector<Cell> cells(std::min(type.size, kLargestGrid));
  const Mask padding = Coverage().masks(type, 0, cells.size()).padding;
  Columns legend({{""}, {"offset", true}, {"size", true}, {"member", false, 24}, {"", false, 16}});
  std::vector<std::string> path;
  size_t members = 0;
  for (const Row& row : table.rows) {
    path.resize(row.depth);
    path.push_back(row.name.starts_with('(') && row.kind == Row::Kind::kGroup ? "" : row.name);
    if (row.kind == Row::Kind::kGroup || row.range.first_byte() >= cells.size() ||
        row.range.size.is_zero())
      continue;
    const Columns::Cell key = key_for(row, members);
    for (uint64_t byte = row.range.first_byte();
         byte < std::min<uint64_t>(row.range.end().ceil_bytes(), cells.size()); ++byte) {
      Cell& cell = cells[byte];
      if (padding[byte] == 0xff) {
        cell = {"░", Ink::kPadding};
      } else if (cell.key == " " || row.kind == Row::Kind::kUnused) {
        cell = {key.text, key.ink};
      } else {
        cell.is_shared = true;
      }
    }
    std::string name;
    for (const std::string& step : path)
      name += (name.empty() || step.empty() || step.starts_with('[') ? "" : ".") + step;
    legend.add({key,
                {offset_text(row.range.offset)},
                {offset_text(row.range.size)},
                {row.is_hole() ? row.name : name, key.ink},
                {row.value.value_or(table.object.content ? "unavailable" : "")},
                {row.alarms.empty() ? "" : "! " + row.alarms.front(), Ink::kAlarm}});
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
}

}  // namespace padlens
