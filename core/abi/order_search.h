// Searches the orders of a record's fields. The ABI engine judges every candidate.
#pragma once

#include <vector>

#include "abi/engine.h"

namespace padlens {

// For each position, the index of the member that goes there.
using Order = std::vector<size_t>;

class OrderSearch {
 public:
  // Members that are `fixed` keep their position.
  OrderSearch(const Type& record, std::vector<bool> fixed);

  // Finds the smallest size.
  void shrink();
  // Keeps that size and moves fewer members.
  void calm();

  const Order& order() const { return best_; }
  uint64_t size() const { return best_size_; }
  uint64_t lower_bound() const { return lower_bound_; }
  bool is_proven() const { return best_size_ <= lower_bound_ || free_.size() <= kExactMembers; }

 private:
  static constexpr size_t kExactMembers = 8;

  uint64_t size_of(const Order& order);
  bool offer(const Order& order);
  Order with_free_members(const std::vector<size_t>& members) const;
  std::vector<size_t> free_members(const Order& order) const;
  Bits start_of(size_t member, Bits first_free) const;
  Order fill_holes(std::vector<size_t> wanted) const;
  void try_all_orders(bool for_fewest_moves);
  void try_single_moves();

  const Type& type_;
  const std::vector<Member>& members_;
  const Rules rules_;
  std::vector<bool> fixed_;
  std::vector<size_t> free_;
  Placement original_;
  std::vector<Member> scratch_;
  Order best_;
  uint64_t best_size_;
  uint64_t lower_bound_ = 0;
};

// The members outside one longest run that is still in its old order.
std::vector<bool> moved_members(const Order& order);

}  // namespace padlens
