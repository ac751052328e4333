#include "model/type.h"

#include <ranges>

#include "model/coverage.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/limits.h"

namespace padlens {
namespace {

// Typedefs and scalar names are left out: compilers spell one type in several ways.
uint64_t signature_of(const Type& type) {
  if (type.kind == Kind::kAlias) return type.element->signature;
  uint64_t hash = mix(static_cast<uint64_t>(type.kind), type.size);
  hash = mix(hash, (type.is_signed ? 1 : 0) + (type.target->is_reversed ? 2 : 0) +
                       (uint64_t{type.most_width} * 4));
  if (type.kind == Kind::kFloat) hash = mix(hash, static_cast<uint64_t>(type.float_format));
  if (type.element != nullptr) hash = mix(hash, type.element->signature);
  if (!type.record) return hash;
  hash = mix(mix(hash, type.align), type.record->is_union() ? 1 : 0);
  for (const Member& member : type.record->members) {
    if (member.is_field()) hash = mix(hash, member.name);
    hash = mix(mix(mix(hash, member.offset.count()), member.size.count()), member.type->signature);
  }
  return hash;
}

void inherit_from_part(Type& type, const Type& part) {
  type.nesting = std::max(type.nesting, part.nesting + 1);
  type.has_empty_class |= part.has_empty_class;
}

}  // namespace

SourceLine place_of(const Type& type) {
  const Type& named = type.bare().is_anonymous && type.is_typedef ? type : type.bare();
  return named.declared_at ? named.declared_at() : SourceLine();
}

std::optional<Member> find_field(const Type& type, std::string_view name) {
  const Record* record = type.as_record();
  if (record == nullptr) return std::nullopt;
  for (const Member& member : record->members) {
    if (member.is_field() && member.name == name) return member;
  }
  for (const Member& member : record->members) {
    if (!member.is_base() && !member.name.empty()) continue;
    if (auto inner = find_field(*member.type, name)) {
      inner->offset += member.offset;
      return inner;
    }
  }
  return std::nullopt;
}

const Type* TypeArena::add(Type type) {
  if (type.size > limits::kTypeBytes) {
    fail("{} claims {} bytes; the limit is {}.", type.name, type.size, limits::kTypeBytes);
  }
  if (type.spelled_before.empty()) type.spelled_before = type.name;
  if (type.element != nullptr) inherit_from_part(type, *type.element);
  if (type.record) {
    for (const Member& member : type.record->members) inherit_from_part(type, *member.type);
    type.has_empty_class |= type.record->is_cxx() && type.record->members.empty();
  }
  if (type.nesting > limits::kTypeNesting) {
    fail("{} is nested more than {} levels deep, which is the limit.", type.name,
         limits::kTypeNesting);
  }
  count_coverage(type);
  type.signature = signature_of(type);
  return &types_.emplace_back(std::move(type));
}

const Type* TypeArena::opaque(std::string name, std::string why, const Target& target,
                              uint64_t size) {
  return add(
      {.name = std::move(name), .target = &target, .size = size, .why_opaque = std::move(why)});
}

const Type* TypeArena::array_of(const Type& element, uint64_t count) {
  return add(draft_array(element, count));
}

const Type* TypeArena::pointer(std::string name, const Target& target,
                               std::function<const Type*()> pointee) {
  return add({.kind = Kind::kPointer,
              .name = std::move(name),
              .target = &target,
              .size = target.pointer_size,
              .align = target.pointer_align(),
              .pointee = std::move(pointee)});
}

const Type* TypeArena::vtable_pointer(const Target& target) {
  return add({.kind = Kind::kPointer,
              .name = "void **",
              .target = &target,
              .size = target.pointer_size,
              .align = target.pointer_align(),
              .is_vtable_pointer = true});
}

Type draft_array(const Type& element, std::optional<uint64_t> count) {
  const std::string bound = count ? fmt::format("[{}]", *count) : "[]";
  if (element.size != 0 && count.value_or(0) > limits::kTypeBytes / element.size) {
    fail("{}{} is larger than the limit of {} bytes.", element.name, bound, limits::kTypeBytes);
  }
  std::string name = element.name;
  name.insert(name.size() - std::min(name.size(), element.spelled_after.size()), bound);
  return {.kind = Kind::kArray,
          .name = std::move(name),
          .spelled_before = element.spelled_before,
          .spelled_after = bound + element.spelled_after,
          .target = element.target,
          .size = element.size * count.value_or(0),
          .align = element.align,
          .is_flexible = !count,
          .element = &element,
          .count = count.value_or(0)};
}

Type draft_alias(std::string name, const Type& element) {
  return {.kind = Kind::kAlias,
          .name = std::move(name),
          .target = element.target,
          .size = element.size,
          .align = element.align,
          .element = &element};
}

std::optional<Member> field_at(const Type& type, std::initializer_list<std::string_view> paths) {
  for (const std::string_view path : paths) {
    std::optional<Member> at = Member{.type = &type};
    for (const auto name : std::views::split(path, '.')) {
      const Bits outer = at->offset;
      at = find_field(*at->type, std::string_view(name.begin(), name.end()));
      if (!at) break;
      at->offset += outer;
    }
    if (at) return at;
  }
  return std::nullopt;
}

}  // namespace padlens
