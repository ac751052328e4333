#include "value/graph/shape.h"

#include <absl/strings/ascii.h>

#include "abi/hierarchy.h"
#include "model/parts.h"
#include "value/graph/kinship.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// Tags only split the blocks that are judged together, so a wrong choice costs time and no truth.
bool may_be_tag(const Part& part) {
  const Type& type = part.type->bare();
  if (part.is_bit_field()) return part.range().bytes_touched() == 1;
  if (type.kind == Kind::kEnum || (type.is_whole_number() && type.size == 1)) return true;
  const std::string name = absl::AsciiStrToLower(part.member->name);
  return (type.is_whole_number() || type.is_pointer()) && type.size <= 8 &&
         (name.ends_with("type") || name.ends_with("kind") || name.ends_with("tag") ||
          name.ends_with("class") || name.ends_with("ops"));
}

std::vector<Tag> tags_of(const Type& record) {
  constexpr size_t kMostTags = 3;
  std::vector<Tag> tags;
  walk_parts({&record}, [&](Trail trail) {
    const Part& part = trail.back();
    if (part.type->as_record() != nullptr) {
      // Those of a member are its own, unless the member is a header.
      const bool is_part_of_it = part.offset.is_zero() || part.type->bare().is_anonymous;
      return is_part_of_it && !is_library_name(part.type->bare().name) ? Selection()
                                                                       : Selection::none();
    }
    const BitRange range = part.range();
    if (tags.size() < kMostTags && may_be_tag(part) &&
        (record.as_record()->is_union() || !is_in_union(trail))) {
      tags.push_back({range.first_byte(), range.bytes_touched(),
                      part.is_bit_field()
                          ? bits_in_byte(range, range.first_byte(), record.target->order)
                          : UINT64_MAX});
    }
    return Selection::none();
  });
  return tags;
}

bool can_own_slots(const Type& type) {
  return !(type.bare().is_anonymous && !type.is_typedef) && !is_library_name(type.bare().name) &&
         !type.as_record()->is_union();
}

std::string joined_path(const std::string& outer, const std::string& inner) {
  return outer + (outer.empty() || inner.empty() ? "" : ".") + inner;
}

// Names the slots that the last part of a trail has added. A base is the owner of its own members.
void name_slots(std::span<Slot> slots, Trail trail) {
  size_t first = trail.size() - 1;
  while (first > 0 && !can_own_slots(*trail[first - 1].type)) --first;
  const bool is_in_library = is_library_name(trail[first > 0 ? first - 1 : 0].type->bare().name);
  for (Slot& slot : slots) {
    if (slot.owner != nullptr || is_in_library) continue;
    slot.path = joined_path(path_of(trail.subspan(first > 0 ? first - 1 : 0)), slot.path);
    if (first > 0) slot.owner = trail[first - 1].type;
  }
}

}  // namespace

bool Shapes::is_ignored(const Type& record) const {
  return !ignored_folder_.empty() && place_of(record).file.contains(ignored_folder_);
}

const Shape& Shapes::of(const Type& declared) {
  const Type& type = declared.bare().is_anonymous && declared.is_typedef ? declared
                     : declared.kind == Kind::kAlias ? *of(*declared.element).type
                                                     : declared;
  if (const auto known = by_type_.find(&type); known != by_type_.end()) return *known->second;
  const std::pair key(type.name, type.signature);
  if (const auto known = by_name_.find(key); known != by_name_.end())
    return *(by_type_[&type] = known->second);
  Shape& shape =
      shapes_.emplace_back(Shape{.type = &type,
                                 .number = static_cast<uint32_t>(shapes_.size()),
                                 .is_record = type.as_record() != nullptr && !is_ignored(type),
                                 .is_dynamic = is_dynamic(type)});
  by_type_[&type] = &shape;
  // Pointers of one name may lead to different namesakes.
  if (!type.innermost().is_pointer()) by_name_[key] = &shape;
  if (type.as_record() == nullptr) add_member(type, 0, shape);
  if (!shape.is_record) return shape;
  shape.shared = shared_block_of(type);
  if (!shape.shared) add_members(type, shape);
  shape.tags = tags_of(type);
  for (Slot& slot : shape.slots) {
    if (slot.tags.empty()) slot.tags = shape.tags;
  }
  if (const std::optional<Tail> tail = tail_of(type)) {
    shape.tail = &of(*tail->element);
    shape.tail_offset = tail->offset;
  }
  return shape;
}

const Shape& Shapes::character(const Target& target) {
  if (character_ == nullptr)
    character_ =
        &of(*arena_.add({.kind = Kind::kCharacter, .name = "char", .target = &target, .size = 1}));
  return *character_;
}

const Shape& Shapes::resolve(const Slot& slot) {
  const bool is_pointer = slot.kind == Slot::Kind::kPointer || slot.kind == Slot::Kind::kUnion;
  const Type* type = is_pointer ? slot.type->pointee() : slot.type;
  return *(slot.target = &of(is_pointer ? element_type(*type) : *type));
}

bool Shapes::holds(const Shape& outer, uint64_t offset, const Shape& inner) {
  if (&outer == &inner) return offset == 0;
  const auto [entry, is_new] = holdings_.try_emplace({outer.number, offset, inner.number});
  if (is_new) entry->second = holds_type(*outer.type, offset, *inner.type);
  return entry->second;
}

void Shapes::add_members(const Type& record, Shape& shape) {
  walk_parts({&record}, [&](Trail trail) {
    const Part& part = trail.back();
    const Type& type = part.type->bare();
    const uint64_t offset = part.offset.floor_bytes();
    const size_t known = shape.slots.size();
    if (part.member != nullptr && !part.member->is_base()) {
      if (part.member->role == Role::kField) add_member(*part.type, offset, shape);
    } else if (type.record && type.record->key == RecordKey::kUnion) {
      add_union(type, offset, shape);
      return Selection::none();
    } else if (type.record && !add_library_class(type, offset, shape)) {
      return Selection();
    }
    name_slots(std::span(shape.slots).subspan(known), trail);
    return Selection::none();
  });
}

// Returns false if its members are to be read as any others are.
bool Shapes::add_library_class(const Type& type, uint64_t offset, Shape& shape) {
  if (!is_library_name(type.name) && !type.has_variants()) return false;
  if (is_borrower(type)) return true;
  if (is_choice(type)) {
    shape.slots.push_back({.kind = Slot::Kind::kChoice, .offset = offset, .type = &type});
    return true;
  }
  if (const auto string = StringLayout::of(type); string && !string->is_view()) {
    shape.slots.push_back({.kind = Slot::Kind::kString,
                           .offset = offset,
                           .type = &string->character(),
                           .string = std::make_shared<StringLayout>(*string)});
    return true;
  }
  const std::optional<Container> container = container_of(type);
  if (!container) return false;
  shape.slots.push_back({.kind = Slot::Kind::kContainer,
                         .offset = offset,
                         .type = container->element,
                         .container = *container});
  return true;
}

// Nothing says which member is active. A word is surely a pointer only if it is the same pointer in
// all of them.
void Shapes::add_union(const Type& type, uint64_t offset, Shape& shape) {
  constexpr uint64_t kLongestArray = 16;
  std::map<uint64_t, Slot> words;
  std::map<uint64_t, size_t> uses;
  walk_parts({&type}, [&](Trail trail) {
    const Part& part = trail.back();
    const Type& bare = part.type->bare();
    if (!bare.pointee || bare.is_vtable_pointer) return Selection{.element_count = kLongestArray};
    const uint64_t at = offset + part.offset.floor_bytes();
    Slot& slot = words.try_emplace(at, Slot{.offset = at, .type = &bare, .path = path_of(trail)})
                     .first->second;
    // Nothing says which of several members it is, so it goes by the name that they share.
    for (const std::string path = path_of(trail);
         !slot.path.empty() && !(path + ".").starts_with(slot.path + ".");)
      slot.path.resize(slot.path.contains('.') ? slot.path.rfind('.') : 0);
    if (std::ranges::none_of(slot.alternatives,
                             [&](const Type* known) { return known->name == bare.name; }))
      slot.alternatives.push_back(&bare);
    uses[at] += is_in_union(trail.subspan(1)) ? 0 : 1;
    return Selection::none();
  });
  for (auto& [at, slot] : words) {
    const bool is_sure = slot.alternatives.size() == 1 && uses[at] == type.record->members.size();
    slot.kind = is_sure ? Slot::Kind::kPointer : Slot::Kind::kUnion;
    if (is_library_name(type.name)) slot.path.clear();
    shape.slots.push_back(std::move(slot));
  }
}

void Shapes::add_member(const Type& type, uint64_t offset, Shape& shape) {
  const Type& bare = type.bare();
  if (bare.pointee) shape.slots.push_back({Slot::Kind::kPointer, offset, &bare});
  if (bare.size == 0 || (!bare.record && bare.kind != Kind::kArray)) return;
  const Type* element = &element_type(type);
  const Shape& inner = of(*element);
  const uint64_t count = bare.size / std::max<uint64_t>(element->size, 1);
  if (inner.is_record) shape.parts.push_back({&inner, offset, count});
  // A small member's slots are copied, which spares the walk a step for each object.
  constexpr size_t kInlinedSlots = 16;
  if (count * inner.slots.size() > kInlinedSlots) {
    shape.slots.push_back({.kind = Slot::Kind::kArray,
                           .offset = offset,
                           .type = element,
                           .target = &inner,
                           .count = count});
    return;
  }
  for (uint64_t i = 0; !inner.slots.empty() && i < count; ++i) {
    for (Slot slot : inner.slots) {
      const uint64_t start = offset + (i * element->size);
      slot.offset += start;
      for (Tag& tag : slot.tags) tag.offset += start;
      shape.slots.push_back(std::move(slot));
    }
  }
}

const Type& element_type(const Type& type) {
  return type.is(Kind::kArray) ? element_type(*type.bare().element) : type;
}

std::string name_of(const Slot& slot, const Shape& shape) {
  if (slot.owner != nullptr) return joined_path(slot.owner->name, slot.path);
  const bool has_name = shape.type->is_typedef || !shape.type->is_anonymous;
  const bool is_own_union =
      shape.is_record && shape.type->as_record()->is_union() && !is_library_name(shape.type->name);
  return (slot.path.empty() && !is_own_union) || !has_name
             ? ""
             : joined_path(shape.type->name, slot.path);
}

uint64_t read_tags(const std::vector<Tag>& tags, uint64_t address, Memory& memory) {
  uint64_t all = 0;
  for (const Tag& tag : tags) {
    const uint64_t value = memory.number(address + tag.offset, tag.size);
    all = (all * 257) + (value & tag.mask);
  }
  return all;
}

}  // namespace padlens
