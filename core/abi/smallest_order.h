// The smallest safe order of a record's fields.
#pragma once

#include "abi/common_prefix.h"
#include "abi/engine.h"

namespace padlens {

struct ReorderOptions {
  // These keep their position in the order.
  std::vector<std::string> pinned;
  // In C a first member of record type may be a header that other code casts to.
  bool free_first = false;
  // Worth some milliseconds for one record, but not for thousands.
  bool fewest_moves = true;
  const CommonPrefix* common_prefix = nullptr;
};

struct Reordering {
  const Type& type;
  // All members, at their new offsets.
  std::vector<Member> members;
  uint64_t size = 0;
  uint64_t lower_bound = 0;
  bool is_proven_smallest = false;
  std::vector<bool> moved;
  // For each of `members`, its index in the record.
  std::vector<size_t> order;
  // By that index: whether it has to stay where it is.
  std::vector<bool> fixed;
  // What stayed and why, and what an order can mean that the debug info does not show.
  std::vector<std::string> cautions;
};

// The record with its members in another order, given as their indices.
Reordering in_order(const Type& record, std::vector<size_t> order);
// The same as a type of its own.
const Type& type_after(const Reordering& reordering, TypeArena& arena);

Reordering reorder(const Type& record, const ReorderOptions& options);
// The order that the record has.
Reordering unmoved(const Type& record);
// The size that `reorder` gives by default; nothing unless the record's layout can be reproduced.
std::optional<uint64_t> best_size(const Type& record, const CommonPrefix* common_prefix = nullptr);

}  // namespace padlens
