#include "value/graph/kinship.h"

#include "value/stdlib/names.h"

namespace padlens {

bool is_same_type(const Type& left, const Type& right) {
  return left.signature == right.signature &&
         (left.bare().is_anonymous ? left.name == right.name
                                   : left.bare().name == right.bare().name);
}

bool starts_with_members_of(const Type& outer, const Type& header) {
  const Record* whole = outer.as_record();
  const Record* start = header.as_record();
  if (whole == nullptr || start == nullptr || whole->is_union() || start->is_union() ||
      start->members.empty() || whole->members.size() <= start->members.size())
    return false;
  return std::equal(start->members.begin(), start->members.end(), whole->members.begin(),
                    [](const Member& left, const Member& right) {
                      return left.name == right.name && !left.name.empty() &&
                             left.offset == right.offset && left.size == right.size &&
                             left.type->bare().name == right.type->bare().name;
                    });
}

bool holds_type(const Type& outer, uint64_t offset, const Type& inner) {
  const Type& whole = outer.bare();
  const Type& part = inner.bare();
  if (offset == 0 && part.record && whole.record &&
      ((whole.name == part.name && whole.size <= part.size) || starts_with_members_of(whole, part)))
    return true;
  if (whole.kind == Kind::kArray && whole.element->size != 0)
    return holds_type(*whole.element, offset % whole.element->size, inner);
  if (!whole.record) {
    return offset == 0 && !part.record && whole.size == part.size &&
           whole.is_pointer() == part.is_pointer() &&
           whole.is(Kind::kFloat) == part.is(Kind::kFloat);
  }
  return std::ranges::any_of(whole.record->members, [&](const Member& member) {
    const uint64_t into = offset - member.offset.floor_bytes();
    return member.role != Role::kBitField && into < std::max<uint64_t>(member.type->size, 1) &&
           holds_type(*member.type, into, inner);
  });
}

std::optional<Tail> tail_of(const Type& record) {
  const Record* facts = record.as_record();
  if (facts == nullptr || facts->is_union() || facts->members.empty() ||
      facts->members.back().role != Role::kField || is_library_name(record.bare().name))
    return std::nullopt;
  const Member& last = facts->members.back();
  const Type& type = last.type->bare();
  std::optional<Tail> tail = tail_of(type);
  // An array that is the only member is the record, and not its end.
  if (type.kind == Kind::kArray && type.element->size != 0 && !type.element->is(Kind::kArray) &&
      (type.size == 0 || (type.count == 1 && facts->members.size() > 1)))
    tail = Tail{type.element, type.size};
  if (tail) tail->offset += last.offset.floor_bytes();
  return tail;
}

}  // namespace padlens
