// The rows of the `show` table: members, and the holes between them.
#pragma once

#include <array>

#include "value/residue.h"

namespace padlens {

struct ShowOptions {
  std::optional<unsigned> depth;
  bool all = false;
  uint32_t cache_line = 0;  // Zero means the target's.

  uint32_t line_size(const Type& type) const {
    return cache_line != 0 ? cache_line : type.target->cache_line;
  }
};

struct Row {
  // One more than a line shows, which tells that there are more.
  static constexpr size_t kPreviewBytes = 9;
  enum class Kind : uint8_t { kLeaf, kGroup, kFold, kPadding, kUnused, kUnknown };

  Kind kind = Kind::kLeaf;
  unsigned depth = 0;
  BitRange range;
  std::string name;
  const Type* type = nullptr;
  // Nothing where it is unavailable, or where there is only a type.
  std::optional<std::string> value;
  std::vector<std::string> alarms;
  std::string remark;
  // The first few bytes that the range touches.
  struct {
    std::array<uint8_t, kPreviewBytes> bytes{};
    std::array<uint8_t, kPreviewBytes> missing{};
    uint8_t size = 0;
  } preview;
  bool is_bit_field = false;
  bool is_marked = false;

  bool is_hole() const { return kind >= Kind::kPadding; }
};

struct Table {
  const Object& object;
  std::deque<Row> rows;
  std::string place;
  std::string summary;  // Of the whole value, if it has one.
  uint32_t line_size = 0;
  PaddingTally padding;
  uint64_t unused_bytes = 0;
  uint64_t dirty_unused_bytes = 0;
  std::optional<uint64_t> best_size;
  std::vector<std::string> notes;
};

Table make_table(const Object& object, const ShowOptions& options, Progress& progress);

}  // namespace padlens
