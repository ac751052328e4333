#include "render/columns.h"

#include <algorithm>
#include <numeric>

#include "support/text.h"

namespace padlens {
namespace {

constexpr size_t kGap = 2;

}  // namespace

void Columns::add(std::vector<Span> cells) {
  for (Span& cell : cells) {
    if (std::ranges::any_of(cell.text, [](char letter) { return letter < ' ' || letter > '~'; }))
      cell.text = printable(cell.text);
  }
  if (cells.size() < columns_.size()) cells.resize(columns_.size());
  rows_.push_back({std::move(cells)});
}

void Columns::fit(const Style& style) {
  if (!widths_.empty()) return;
  const size_t last = columns_.size() - 1;
  for (const Column& column : columns_) widths_.push_back(width_of(column.title));
  for (const Line& row : rows_) {
    size_t tail = 0;
    for (size_t i = 0; !row.is_rule && i < row.cells.size(); ++i) {
      const size_t width = width_of(row.cells[i].text);
      if (i < last) widths_[i] = std::max(widths_[i], width);
      if (i >= last && width > 0 && !row.cells[i].is_optional) tail += width + (tail > 0 ? 1 : 0);
    }
    widths_[last] = std::max(widths_[last], tail);
  }
  // The last column can wrap, so it asks for no more than a fair share.
  widths_[last] = std::min(widths_[last], std::max(columns_[last].narrowest, style.width / 3));
  const auto total = [&] {
    return std::accumulate(widths_.begin(), widths_.end(), 1 + (kGap * last));
  };
  constexpr size_t kSmallest = 4;
  for (const bool desperate : {false, true}) {
    while (total() > style.width) {
      const auto slack = [&](size_t i) {
        const size_t floor = desperate ? kSmallest : columns_[i].narrowest;
        return columns_[i].narrowest == 0 || widths_[i] <= floor ? 0 : widths_[i] - floor;
      };
      size_t widest = 0;
      for (size_t i = 1; i <= last; ++i) widest = slack(i) > slack(widest) ? i : widest;
      if (slack(widest) == 0) break;
      widths_[widest] -= std::max<size_t>(1, std::min(slack(widest), total() - style.width) / 16);
    }
  }
  if (total() < style.width) widths_[last] += style.width - total();
}

size_t Columns::width(size_t column, const Style& style) {
  fit(style);
  return widths_[column];
}

void Columns::print_row(Page& page, const std::vector<Span>& cells) const {
  const size_t last = columns_.size() - 1;
  size_t indent = 1;
  page.pad(1);
  for (size_t i = 0; i < last; ++i) {
    std::string_view text = cells[i].text;
    const size_t width = width_of(text);
    const bool is_cut = width > widths_[i];
    if (is_cut) text = prefix_within(text, widths_[i] - 1);
    const size_t spare = widths_[i] - (is_cut ? width_of(text) + 1 : width);
    page.pad(columns_[i].align_right ? spare : 0);
    page.put(text, cells[i].ink);
    if (is_cut) page.put("…", cells[i].ink);
    page.pad((columns_[i].align_right ? 0 : spare) + kGap);
    indent += widths_[i] + kGap;
  }
  // What does not fit goes below, against the right edge, so that no number is split.
  size_t room = widths_[last];
  for (const Span& cell : std::span(cells).subspan(last)) {
    constexpr size_t kMargin = 16;
    for (std::string_view rest = cell.text; !rest.empty();) {
      const size_t needed = width_of(rest.substr(0, 4 * page.style().width));
      if (needed > room && cell.is_optional) break;
      if (needed > room) {
        room = std::min(std::max(needed, widths_[last]), page.style().width - kMargin);
        page.end_line();
        page.pad(std::min(indent, page.style().width - room));
      }
      const std::string_view line = take_line(rest, room);
      page.put(line, cell.ink);
      page.pad(1);
      room = rest.empty() ? room - std::min(room, width_of(line) + 1) : 0;
    }
  }
  page.end_line();
}

void Columns::print(Page& page) {
  fit(page.style());
  std::vector<Span> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back({column.title, Ink::kFaint});
  print_row(page, titles);
  for (const Line& row : rows_) {
    if (!row.is_rule) {
      print_row(page, row.cells);
      continue;
    }
    std::string rule = " ──── " + row.cells[0].text + " ";
    for (size_t used = width_of(rule); used < std::min<size_t>(page.style().width, 64); ++used)
      rule += "─";
    page.put(prefix_within(rule, page.style().width), Ink::kFaint);
    page.end_line();
  }
}

}  // namespace padlens
