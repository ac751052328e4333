// A table that fits the page, and cuts no word.
//
// Each column has a place where its cells start. A cell that is wider than its column pushes the
// rest of its row along. One that would then pass the edge moves left into any free room, and only
// failing that goes to a line of its own. So a narrow page costs alignment first, and lines second.
#pragma once

#include <deque>

#include "output/page.h"

namespace padlens {

class Columns {
 public:
  struct Column {
    std::string title;
    bool align_right = false;
    // How narrow it may become on a narrow page. Zero if it keeps the width of its widest cell.
    size_t narrowest = 0;
  };

  // What becomes of a cell for which its line has no room.
  enum class Fit : uint8_t {
    kWhole,
    kOptional,  // It is left out.
    kList,      // It is a list in braces, and loses its last items.
  };

  struct Cell {
    std::string_view text;
    Ink ink = Ink::kPlain;
    Fit fit = Fit::kWhole;
  };

  explicit Columns(std::vector<Column> columns);

  // Cells past the last column run on in it.
  void put(const Cell& cell);
  // Takes no part in deciding how wide its column is.
  void put_overflowing(const Cell& cell);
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
    Fit fit = Fit::kWhole;
    bool ends_row = false;
    bool is_rule = false;
  };

  Stored& store(const Cell& cell);
  void fit(size_t page_width);
  // `used` is how many columns of the line are taken, before and after.
  void print_cell(Page& page, std::string_view text, const Stored& cell, size_t index,
                  size_t& used) const;

  std::vector<Column> columns_;
  std::vector<size_t> widths_;
  std::vector<size_t> starts_;
  std::string text_;
  std::deque<Stored> cells_;
  size_t row_count_ = 0;
  // Of the row that is being added.
  size_t next_column_ = 0;
  size_t tail_width_ = 0;
};

}  // namespace padlens
