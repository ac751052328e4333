// The one way to go through the members and elements of an object.
//
// `for_each_part` goes one level down, and `walk_parts` goes as deep as its visitor asks. Both keep
// offsets from the start of the outermost object, and look through typedefs.
#pragma once

#include <numeric>
#include <span>
#include <variant>

#include "model/type.h"

namespace padlens {

// An object, or a member or an element of it at any depth.
struct Part {
  const Type* type = nullptr;
  Bits offset;
  const Member* member = nullptr;  // Null for the whole object and for an element.
  uint64_t index = 0;              // Its place among its parent's members or elements.

  BitRange range() const { return {offset, member != nullptr ? member->size : type->bits()}; }
  bool is_bit_field() const { return member != nullptr && member->role == Role::kBitField; }
  // Of an array, or of a complex number.
  Part element(uint64_t number) const {
    const Type* element_type = type->bare().element;
    return {
        .type = element_type, .offset = offset + element_type->bits() * number, .index = number};
  }
};

// Which parts of a record or an array to visit. By default, all.
struct Selection {
  bool members = true;
  bool by_offset = false;  // Members otherwise come in the order of Record::members.
  uint64_t first_element = 0;
  uint64_t element_count = UINT64_MAX;

  static constexpr Selection none() { return {.members = false, .element_count = 0}; }
};

template <typename Visit>
void for_each_part(const Part& whole, const Selection& selection, const Visit& visit) {
  const Type& type = whole.type->bare();
  if (type.record && selection.members) {
    const std::vector<Member>& members = type.record->members;
    std::vector<size_t> order;
    if (selection.by_offset) {
      order.resize(members.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](size_t index) { return members[index].offset; });
    }
    for (size_t i = 0; i < members.size(); ++i) {
      const size_t index = selection.by_offset ? order[i] : i;
      visit(
          Part{members[index].type, whole.offset + members[index].offset, &members[index], index});
    }
  } else if (type.element != nullptr && type.size != 0) {
    const uint64_t first = selection.first_element;
    for (uint64_t i = first; i < type.count && i - first < selection.element_count; ++i)
      visit(whole.element(i));
  }
}

// A part and all those around it: the whole object first, and the part itself last.
using Trail = std::span<const Part>;

// Calls `visit` with the trail of `whole`, and then of each part that it selects, depth first.
template <typename Visit>
void walk_parts(const Part& whole, const Visit& visit) {
  std::vector<Part> trail;
  const auto enter = [&](const auto& self, const Part& part) -> void {
    trail.push_back(part);
    for_each_part(part, visit(Trail(trail)), [&](const Part& inner) { self(self, inner); });
    trail.pop_back();
  };
  enter(enter, whole);
}

// A member's name or an element's index.
using PathStep = std::variant<std::string, uint64_t>;

// The steps that source code takes to a part. Bases and anonymous members need none.
std::vector<PathStep> steps_of(Trail trail);
// The same as text, such as "peers[2].port".
std::string path_of(Trail trail);

// Whether some part around the last one is a union.
bool is_in_union(Trail trail);

}  // namespace padlens
