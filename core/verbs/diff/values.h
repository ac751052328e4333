// Where two values of one type differ, which is why memcmp says that they do.
#pragma once

#include "value/object.h"

namespace padlens {

struct ValueDiff {
  struct Difference {
    std::string kind;  // "member", "padding", "unused" or "unknown".
    std::string name;
    BitRange range;
    std::array<std::string, 2> values;
  };

  std::vector<Difference> differences;
  bool has_more = false;  // Than are listed. The counts of bytes are whole.
  uint64_t member_bytes = 0;
  uint64_t padding_bytes = 0;
  uint64_t unused_bytes = 0;
  uint64_t unavailable_bytes = 0;
};

ValueDiff diff_values(const Object& left, const Object& right, size_t most_listed,
                      Progress& progress);

}  // namespace padlens
