// What the objects that are proved say of how others of their types look.
#pragma once

#include "value/graph/pointers.h"

namespace padlens {

class Witnesses : private WalkTools {
 public:
  explicit Witnesses(const WalkTools& tools) : WalkTools(tools) {}

  // Whether a proved object of this type has zeros, pointers and numbers just where this one has.
  bool has_one_like(const Shape& shape, uint64_t address);
  // The types of the proved objects that start with this header, and have these tags in it.
  std::span<const Shape* const> with_tags(const Shape& header, uint64_t tags);

 private:
  using TypesByTags = absl::flat_hash_map<uint64_t, std::vector<const Shape*>>;

  template <typename Visit>
  void for_each_example(size_t first_route, const Visit& visit);
  void collect(const Shape& header, const Shape& shape, uint64_t address, TypesByTags& found);

  absl::flat_hash_set<std::pair<const Shape*, uint64_t>> patterns_;
  absl::flat_hash_set<const Shape*> shapes_with_patterns_;
  size_t routes_seen_ = 0;
  std::map<const Shape*, TypesByTags> by_header_;
};

}  // namespace padlens
