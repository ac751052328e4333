// One self-contained web page: page.html, with the types that it draws as data.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/coverage.h"
#include "output/json.h"

namespace padlens {

struct DrawnRow {
  // A group's parts follow it at a greater depth. A fold stands for elements that have no rows.
  enum class Kind : uint8_t { kMember, kGroup, kFold, kUnknown, kPadding, kUnused };

  Kind kind = Kind::kMember;
  bool is_moved = false;
  unsigned depth = 0;
  std::string name;
  const Type* type = nullptr;
  BitRange range;
  std::string detail;
};

struct Drawing {
  uint64_t size = 0;
  std::vector<DrawnRow> rows;
};

struct DrawnType {
  std::string name;
  std::vector<std::string> other_names;
  const Type* type = nullptr;
  uint32_t line_size = 0;
  uint64_t start_in_line = 0;
  bool is_system = false;
  Drawing present;
  std::optional<Drawing> reordered;
  std::vector<std::string> notes;
  const Block* first_bytes = nullptr;  // Of a value.
  std::optional<uint64_t> count;       // Of its objects in a census.
};

// A table on the page's first screen. A row links to the type that it names, if the page has that.
struct OverviewTable {
  struct Row {
    std::vector<std::string> cells;
    std::string type;
    double share = 0;  // The length of its bar, from 0 to 1.
  };

  std::string heading;
  std::vector<std::string> titles;  // The last `text_columns` hold text, and the others numbers.
  size_t text_columns = 1;
  std::vector<Row> rows;
  std::vector<std::string> notes;
};

class WebPage {
 public:
  explicit WebPage(const std::string& title);

  void add(const DrawnType& drawn);
  void add(const OverviewTable& table);
  std::string text() const;

 private:
  size_t number_of(const std::string& text);
  std::string packed(const Drawing& drawing);

  Json data_;
  absl::flat_hash_map<std::string, size_t> numbers_;
  // For each type, the numbers of its short name and of the record that it links to.
  absl::flat_hash_map<const Type*, std::pair<size_t, size_t>> type_numbers_;
};

}  // namespace padlens
