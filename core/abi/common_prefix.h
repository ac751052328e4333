// Structs in one union may begin with members of the same types, and code may write those through
// one struct and read them through another. That is how tagged events and socket addresses work, so
// such members must not move.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/type.h"

namespace padlens {

struct CommonPrefix {
  size_t count = 0;    // Of leading members.
  std::string other;   // What it shares them with.
  std::string holder;  // The union.
};

class CommonPrefixes {
 public:
  void add_union(const Type& type);
  // Null if no union relies on the record's first members.
  const CommonPrefix* of(const Type& record) const;

 private:
  void compare(const Type& left, const Type& right, const Type& holder);

  // By name and signature, as each module has a copy of its own.
  absl::flat_hash_map<std::pair<std::string_view, uint64_t>, CommonPrefix> longest_;
};

}  // namespace padlens
