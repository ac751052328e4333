#include "value/placement.h"

#include "model/parts.h"

namespace padlens {
namespace {

// Visits each part that has bytes of its own, and goes into it if `visit` returns true.
template <typename Visit>
void visit_placed_parts(const Type& type, const Visit& visit) {
  // Records that each hold two of the next have exponentially many parts.
  size_t budget = 1 << 20;
  walk_parts({&type}, [&](Trail trail) {
    const Part& part = trail.back();
    const bool has_bytes =
        part.member == nullptr || (!part.is_bit_field() && !part.member->size.is_zero());
    if (!has_bytes || budget == 0 || !visit(part) || part.type->is(Kind::kComplex))
      return Selection::none();
    --budget;
    // Two elements show all that an array's stride can do.
    return Selection{.element_count = 2};
  });
}

}  // namespace

bool has_misaligned_member(const Type& type) {
  bool found = false;
  visit_placed_parts(type, [&](const Part& part) {
    found |= part.offset.floor_bytes() % part.type->align != 0;
    return !found;
  });
  return found;
}

}  // namespace padlens
