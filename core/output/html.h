// One self-contained web page: page.html, with the types that it draws as data.
#pragma once

#include "abi/smallest_order.h"
#include "model/coverage.h"

namespace padlens {

// The page draws no more than this of a type.
constexpr uint64_t kDrawnBytes = 4096;

struct DrawnRow {
  enum class Kind : uint8_t { kMember, kMoved, kUnknown, kPadding, kUnused };

  Kind kind = Kind::kMember;
  std::string name;
  const Type* type = nullptr;
  BitRange range;
  std::string detail;
};

struct DrawnType {
  std::string name;
  const Type* type = nullptr;
  SourceLine place;
  uint32_t line_size = 0;
  uint64_t start_in_line = 0;
  bool is_system = false;
  std::vector<DrawnRow> rows;
  const Reordering* smaller = nullptr;
  const Block* first_bytes = nullptr;  // Of a value.
};

// The direct members of a record, and its holes.
std::vector<DrawnRow> drawn_members(const Type& record);
std::string html_page(const std::string& title, std::span<const DrawnType> types);

}  // namespace padlens
