#include "value/graph/shape.h"

#include "abi/hierarchy.h"
#include "model/parts.h"
#include "value/stdlib/names.h"

namespace padlens {

const Shape& Shapes::of(const Type& declared) {
  const Type& type = declared.bare().is_anonymous && declared.is_typedef ? declared
                     : declared.kind == Kind::kAlias ? *of(*declared.element).type
                                                     : declared;
  if (const auto known = by_type_.find(&type); known != by_type_.end()) return *known->second;
  const std::pair key(type.name, type.signature);
  if (const auto known = type.as_record() != nullptr ? by_name_.find(key) : by_name_.end();
      known != by_name_.end())
    return *(by_type_[&type] = known->second);
  Shape& shape =
      shapes_.emplace_back(Shape{&type, static_cast<uint32_t>(shapes_.size()),
                                 type.as_record() != nullptr, is_dynamic(type), type.size});
  by_type_[&type] = &shape;
  if (!shape.is_record) {
    add_member(type, 0, shape);
    return shape;
  }
  by_name_[key] = &shape;
  if (const std::optional<uint64_t> offset = shared_object_offset(type)) {
    shape.own_size = *offset;
  } else {
    add_members(type, shape);
  }
  return shape;
}

const Shape& Shapes::resolve(const Slot& slot) {
  return *(slot.target =
               &of(slot.kind == Slot::Kind::kPointer ? *slot.type->pointee() : *slot.type));
}

void Shapes::add_members(const Type& record, Shape& shape) {
  walk_parts({&record}, [&](Trail trail) {
    const Part& part = trail.back();
    const Type& type = part.type->bare();
    const uint64_t offset = part.offset.floor_bytes();
    if (part.member != nullptr && !part.member->is_base()) {
      if (part.member->role == Role::kField) add_member(*part.type, offset, shape);
      return Selection::none();
    }
    // Nothing says which member of a union is active.
    if (!type.record || type.record->is_union() || is_borrower(type)) return Selection::none();
    if (is_choice(type)) {
      shape.slots.push_back({.kind = Slot::Kind::kChoice, .offset = offset, .type = &type});
      return Selection::none();
    }
    const std::optional<Container> container = container_of(type);
    if (!container) return Selection();
    shape.slots.push_back({.kind = Slot::Kind::kContainer,
                           .offset = offset,
                           .type = container->element,
                           .container = *container});
    // A hash table's buckets hold nothing to count, but they are no unknown memory.
    if (const auto buckets = buckets_of(type))
      shape.slots.push_back({.offset = offset + buckets->first.offset.floor_bytes(),
                             .type = &buckets->first.type->bare(),
                             .target = &of(*buckets->second)});
    return Selection::none();
  });
}

void Shapes::add_member(const Type& type, uint64_t offset, Shape& shape) {
  const Type& bare = type.bare();
  if (bare.pointee) shape.slots.push_back({Slot::Kind::kPointer, offset, &bare});
  if (bare.size == 0 || (!bare.record && bare.kind != Kind::kArray)) return;
  const Type* element = &type;
  while (element->is(Kind::kArray)) element = element->bare().element;
  const Shape& inner = of(*element);
  const uint64_t count = bare.size / std::max<uint64_t>(element->size, 1);
  if (inner.is_record) shape.parts.push_back({&inner, offset, count});
  // A small member's slots are copied, which spares the walk a step for each object.
  constexpr size_t kInlinedSlots = 16;
  if (count > 1 || inner.slots.size() > kInlinedSlots) {
    if (!inner.slots.empty())
      shape.slots.push_back({.kind = Slot::Kind::kArray,
                             .offset = offset,
                             .type = element,
                             .target = &inner,
                             .count = count});
    return;
  }
  for (Slot slot : inner.slots) {
    slot.offset += offset;
    shape.slots.push_back(slot);
  }
}

}  // namespace padlens
