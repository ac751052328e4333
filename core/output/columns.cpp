#include "output/columns.h"

#include <algorithm>
#include <numeric>

#include "support/text.h"

namespace padlens {
namespace {

constexpr size_t kGap = 2;

void print_rule(Page& page, std::string_view text, size_t width) {
  constexpr std::string_view kLead = " ──── ";
  constexpr size_t kLeadWidth = 6;
  constexpr size_t kLongest = 64;
  std::string rule = std::string(kLead).append(text).append(" ");
  for (size_t used = kLeadWidth + width + 1; used < std::min(page.style().width, kLongest); ++used)
    rule += "─";
  const bool fits = kLeadWidth + width < page.style().width;
  page.put(fits ? rule : prefix_within(rule, page.style().width), Ink::kFaint);
}

// Leaves room for a mark.
std::string_view words_within(std::string_view text, size_t columns) {
  const std::string_view start = prefix_within(text, columns - 1);
  const size_t space = start.rfind(' ');
  return space != std::string_view::npos ? start.substr(0, space + 1) : start;
}

}  // namespace

Columns::Columns(std::vector<Column> columns)
    : columns_(std::move(columns)), widths_(columns_.size()) {
  for (const Column& column : columns_) put({column.title, Ink::kFaint});
  end_row();
}

Columns::Stored& Columns::store(const Cell& cell) {
  const size_t start = text_.size();
  const size_t width = append_printable(text_, cell.text);
  return cells_.emplace_back(Stored{static_cast<uint32_t>(text_.size() - start),
                                    static_cast<uint32_t>(width), cell.ink, cell.is_optional});
}

void Columns::put(const Cell& cell) {
  const size_t width = store(cell).width;
  if (next_column_ + 1 < columns_.size()) {
    widths_[next_column_] = std::max(widths_[next_column_], width);
    ++next_column_;
  } else if (width > 0 && !cell.is_optional) {
    tail_width_ += width + (tail_width_ > 0 ? 1 : 0);
  }
}

void Columns::end_row() {
  cells_.back().ends_row = true;
  widths_.back() = std::max(widths_.back(), tail_width_);
  next_column_ = tail_width_ = 0;
  ++row_count_;
}

void Columns::add(std::initializer_list<Cell> row) {
  for (const Cell& cell : row) put(cell);
  end_row();
}

void Columns::add_rule(std::string_view text) {
  store({text}).is_rule = true;
  end_row();
}

void Columns::fit(size_t page_width) {
  const size_t last = columns_.size() - 1;
  // The last column can wrap, so it asks for no more than a fair share.
  widths_[last] = std::min(widths_[last], std::max(columns_[last].narrowest, page_width / 3));
  const auto total = [&] {
    return std::accumulate(widths_.begin(), widths_.end(), 1 + (kGap * last));
  };
  constexpr size_t kSmallest = 4;
  for (const bool desperate : {false, true}) {
    while (total() > page_width) {
      const auto slack = [&](size_t i) {
        const size_t floor = desperate ? kSmallest : columns_[i].narrowest;
        return columns_[i].narrowest == 0 || widths_[i] <= floor ? 0 : widths_[i] - floor;
      };
      size_t widest = 0;
      for (size_t i = 1; i <= last; ++i) widest = slack(i) > slack(widest) ? i : widest;
      if (slack(widest) == 0) break;
      widths_[widest] -= std::max<size_t>(1, std::min(slack(widest), total() - page_width) / 16);
    }
  }
  if (total() < page_width) widths_[last] += page_width - total();
}

void Columns::print_cell(Page& page, std::string_view text, const Stored& cell,
                         size_t column) const {
  const Column& style = columns_[column];
  const size_t room = widths_[column];
  const bool is_cut = cell.width > room;
  if (is_cut)
    text = style.is_cut_between_words ? words_within(text, room) : prefix_within(text, room - 1);
  const size_t spare = room - (is_cut ? width_of(text) + 1 : cell.width);
  page.pad((column == 0 ? 1 : 0) + (style.align_right ? spare : 0));
  page.put(text, cell.ink);
  if (is_cut) page.put("…", cell.ink);
  page.pad((style.align_right ? 0 : spare) + kGap);
}

// What does not fit goes below, against the right edge, so that no number is split.
void Columns::print_tail(Page& page, std::string_view text, const Stored& cell,
                         size_t& room) const {
  constexpr size_t kMargin = 16;
  const size_t page_width = page.style().width;
  for (size_t needed = cell.width; !text.empty();) {
    if (needed > room && cell.is_optional) return;
    if (needed > room) {
      const size_t indent =
          std::accumulate(widths_.begin(), widths_.end() - 1, 1 + (kGap * (widths_.size() - 1)));
      room = std::min(std::max(needed, widths_.back()), page_width - kMargin);
      page.end_line();
      page.pad(std::min(indent, page_width - room));
    }
    const std::string_view line = take_line(text, room);
    const size_t width = line.size() == cell.size ? cell.width : width_of(line);
    page.put(line, cell.ink);
    page.pad(1);
    room = text.empty() ? room - std::min(room, width + 1) : 0;
    needed = width_of(text.substr(0, 4 * page_width));
  }
}

void Columns::print(Page& page) {
  fit(page.style().width);
  page.reserve(text_.size() + (row_count_ * std::min<size_t>(page.style().width, 80)));
  std::string_view rest = text_;
  size_t column = 0;
  size_t room = widths_.back();
  for (const Stored& cell : cells_) {
    const std::string_view text = rest.substr(0, cell.size);
    rest.remove_prefix(cell.size);
    if (cell.is_rule) {
      print_rule(page, text, cell.width);
    } else if (column + 1 < columns_.size()) {
      print_cell(page, text, cell, column++);
    } else {
      print_tail(page, text, cell, room);
    }
    if (!cell.ends_row) continue;
    page.end_line();
    column = 0;
    room = widths_.back();
  }
}

}  // namespace padlens
