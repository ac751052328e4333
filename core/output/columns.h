// A table that fits the page. Columns shrink as far as they allow; the last one wraps.
#pragma once

#include <deque>

#include "output/page.h"

namespace padlens {

class Columns {
 public:
  struct Column {
    std::string title;
    bool align_right = false;
    // Zero if it must not be cut.
    size_t narrowest = 0;
    bool is_cut_between_words = false;
  };

  struct Cell {
    std::string_view text;
    Ink ink = Ink::kPlain;
    // Shown only where there is room to spare.
    bool is_optional = false;
  };

  explicit Columns(std::vector<Column> columns);

  // Cells past the last column run on in it.
  void put(const Cell& cell);
  void end_row();
  void add(std::initializer_list<Cell> row);
  void add_rule(std::string_view text);
  void print(Page& page);

 private:
  // A table may have a million rows, so the text of all its cells stands in one string.
  struct Stored {
    uint32_t size = 0;
    uint32_t width = 0;
    Ink ink = Ink::kPlain;
    bool is_optional = false;
    bool ends_row = false;
    bool is_rule = false;
  };

  Stored& store(const Cell& cell);
  void fit(size_t page_width);
  void print_cell(Page& page, std::string_view text, const Stored& cell, size_t column) const;
  void print_tail(Page& page, std::string_view text, const Stored& cell, size_t& room) const;

  std::vector<Column> columns_;
  std::vector<size_t> widths_;
  std::string text_;
  std::deque<Stored> cells_;
  size_t row_count_ = 0;
  // Of the row that is being added.
  size_t next_column_ = 0;
  size_t tail_width_ = 0;
};

}  // namespace padlens
