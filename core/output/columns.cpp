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

// As many whole items of a list as fit, and an ellipsis for the others. Empty if none does.
std::string first_items(std::string_view list, size_t room) {
  constexpr std::string_view kRest = ", ...}";
  const std::string_view start = prefix_within(list, room - std::min(room, kRest.size() - 1));
  size_t end = 0;
  bool in_text = false;
  for (size_t at = 0, depth = 0; at < start.size(); ++at) {
    if (start[at] == '\\')
      ++at;
    else if (start[at] == '"')
      in_text = !in_text;
    else if (!in_text && start[at] == '{')
      ++depth;
    else if (!in_text && start[at] == '}')
      --depth;
    else if (!in_text && start[at] == ',' && depth == 1)
      end = at;
  }
  return end == 0 ? "" : std::string(start.substr(0, end)).append(kRest);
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
                                    static_cast<uint32_t>(width), cell.ink, cell.fit});
}

void Columns::put(const Cell& cell) {
  const size_t width = store(cell).width;
  if (next_column_ + 1 < columns_.size()) {
    widths_[next_column_] = std::max(widths_[next_column_], width);
    ++next_column_;
  } else if (width > 0 && cell.fit == Fit::kWhole) {
    tail_width_ += width + (tail_width_ > 0 ? 1 : 0);
  }
}

void Columns::put_overflowing(const Cell& cell) {
  store(cell);
  ++next_column_;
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
  // The last column has the lines below too, so it asks for no more than a fair share.
  widths_[last] = std::min(widths_[last], std::max(columns_[last].narrowest, page_width / 3));
  const auto total = [&] {
    return std::accumulate(widths_.begin(), widths_.end(), 1 + (kGap * last));
  };
  const auto slack = [&](size_t i) {
    return columns_[i].narrowest == 0 ? 0
                                      : widths_[i] - std::min(widths_[i], columns_[i].narrowest);
  };
  widths_[last] -= std::min(slack(last), total() - std::min(total(), page_width));
  while (total() > page_width) {
    size_t widest = 0;
    for (size_t i = 1; i <= last; ++i) widest = slack(i) > slack(widest) ? i : widest;
    if (slack(widest) == 0) break;
    widths_[widest] -= std::max<size_t>(1, std::min(slack(widest), total() - page_width) / 16);
  }
  for (size_t i = 0, start = 1; i <= last; start += widths_[i++] + kGap) starts_.push_back(start);
}

void Columns::print_cell(Page& page, std::string_view text, const Stored& cell, size_t index,
                         size_t& used) const {
  const size_t page_width = page.style().width;
  const size_t column = std::min(index, columns_.size() - 1);
  const size_t own_start =
      starts_[column] + (columns_[column].align_right
                             ? widths_[column] - std::min<size_t>(widths_[column], cell.width)
                             : 0);
  const size_t nearest = used == 0 ? 1 : used + (index > column ? 1 : kGap);
  const auto put_at = [&](size_t start, std::string_view piece, size_t width) {
    page.pad(start - used);
    page.put(piece, cell.ink);
    used = start + width;
  };
  const size_t start = std::max(own_start, nearest);
  if (start + cell.width <= page_width) {
    put_at(start, text, cell.width);
    return;
  }
  if (cell.fit == Fit::kOptional) return;
  if (cell.fit == Fit::kList) {
    const std::string items = first_items(text, page_width - std::min(page_width, start));
    if (!items.empty()) put_at(start, items, width_of(items));
    return;
  }
  if (nearest + cell.width <= page_width) {
    put_at(page_width - cell.width, text, cell.width);
    return;
  }

  // A text that must be wrapped anyway starts on its own row's line.
  constexpr size_t kMargin = 16;
  const size_t widest_line = page_width - kMargin;
  if (cell.width > widest_line && start + kMargin <= page_width) {
    const std::string_view line = take_line(text, page_width - start);
    put_at(start, line, width_of(line));
  }
  const size_t indent = std::min(
      own_start, page_width - std::min(width_of(text.substr(0, 4 * page_width)), widest_line));
  while (!text.empty()) {
    if (std::exchange(used, 0) != 0) page.end_line();
    const std::string_view line = take_line(text, page_width - indent);
    put_at(indent, line, width_of(line));
  }
}

void Columns::print(Page& page) {
  fit(page.style().width);
  page.reserve(text_.size() + (row_count_ * std::min<size_t>(page.style().width, 80)));
  std::string_view rest = text_;
  size_t index = 0;
  size_t used = 0;
  for (const Stored& cell : cells_) {
    const std::string_view text = rest.substr(0, cell.size);
    rest.remove_prefix(cell.size);
    if (cell.is_rule) print_rule(page, text, cell.width);
    if (!cell.is_rule && !text.empty()) print_cell(page, text, cell, index, used);
    ++index;
    if (!cell.ends_row) continue;
    page.end_line();
    index = used = 0;
  }
}

}  // namespace padlens
