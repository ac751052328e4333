// A table that fits the page. Columns shrink as far as they allow; the last one wraps.
#pragma once

#include <deque>

#include "render/page.h"

namespace padlens {

class Columns {
 public:
  struct Column {
    std::string title;
    bool align_right = false;
    // Zero if it must not be cut.
    size_t narrowest = 0;
  };

  explicit Columns(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // Cells past the last column run on in it.
  void add(std::vector<Span> cells);
  void add_rule(std::string text) { rows_.push_back({{{std::move(text)}}, true}); }
  // Call before `print` to learn the widths; they then stay.
  size_t width(size_t column, const Style& style);
  std::string& text(size_t row, size_t column) { return rows_[row].cells[column].text; }
  size_t row_count() const { return rows_.size(); }
  void print(Page& page);

 private:
  struct Line {
    std::vector<Span> cells;
    bool is_rule = false;
  };

  void fit(const Style& style);
  void print_row(Page& page, const std::vector<Span>& cells) const;

  std::vector<Column> columns_;
  std::deque<Line> rows_;
  std::vector<size_t> widths_;
};

}  // namespace padlens
