#include "abi/smallest_order.h"

#include <fmt/format.h>

#include <ranges>

#include "abi/order_search.h"
#include "model/holders.h"
#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

// Code may allocate more than sizeof and index past the end of such a member.
bool may_run_on(const Type& type) {
  const Type& bare = type.bare();
  if (bare.kind == Kind::kArray) return bare.count <= 1 && !bare.is_vector;
  if (!bare.record || bare.record->members.empty()) return false;
  if (!bare.record->is_union()) return may_run_on(*bare.record->members.back().type);
  return std::ranges::any_of(bare.record->members, [](const Member& member) {
    return member.type->is(Kind::kArray)
               ? may_run_on(*member.type)
               : member.type->as_record() != nullptr && !member.type->as_record()->is_union() &&
                     may_run_on(*member.type);
  });
}

std::vector<bool> fixed_members(const Type& type, const ReorderOptions& options,
                                std::vector<std::string>* cautions) {
  const Record& record = *type.record;
  std::vector<bool> fixed(record.members.size());
  std::vector<size_t> fields;
  fields.reserve(fixed.size());
  for (size_t i = 0; i < fixed.size(); ++i) {
    fixed[i] = !record.members[i].is_field() || record.is_union() || record.is_in_compilers_order;
    if (!fixed[i]) fields.push_back(i);
  }
  const auto keep = [&](size_t index, std::string_view why) {
    fixed[index] = true;
    if (cautions != nullptr)
      cautions->push_back(fmt::format("{} {}.", label_of(record.members[index]), why));
  };
  for (const std::string& name : options.pinned) {
    const auto pinned = std::ranges::find(record.members, name, &Member::name);
    if (pinned == record.members.end()) {
      std::vector<std::string> names;
      for (const Member& member : record.members) names.push_back(member.name);
      fail("{} has no direct member '{}' to pin.{}", type.name, name, did_you_mean(name, names));
    }
    keep(pinned - record.members.begin(), "is pinned");
  }
  if (record.is_in_compilers_order && cautions != nullptr)
    cautions->emplace_back("rustc chose its order. Only a repr(C) struct keeps the declared one.");
  if (fields.size() < 2) return fixed;
  if (const CommonPrefix* prefix = options.common_prefix) {
    std::fill_n(fixed.begin(), prefix->count, true);
    if (cautions != nullptr)
      cautions->push_back(fmt::format(
          "All up to {} stays: it is a common initial sequence with {}, on which {} may rely.",
          label_of(record.members[prefix->count - 1]), prefix->other,
          prefix->holder.starts_with('(') ? "a union" : "the union " + prefix->holder));
  }
  if (record.language == Language::kC && !options.free_first &&
      record.members[fields.front()].type->as_record() != nullptr) {
    keep(fields.front(),
         "stays first: code may cast to it as a header (--free-first lets it move)");
  }
  if (may_run_on(*record.members[fields.back()].type))
    keep(fields.back(), "stays last: code may use it past the end of the record");
  return fixed;
}

// Such members leave no hole once they are sorted by alignment, so they need no search.
bool sort_without_holes(const Record& record, const std::vector<bool>& fixed) {
  return !record.members.empty() && !record.rules.value_or(Rules()).unnamed_tail &&
         std::ranges::count(fixed, true) == 0 &&
         std::ranges::all_of(record.members, [](const Member& member) {
           const uint64_t align = std::max(member.type->align, member.explicit_align);
           return member.role == Role::kField && !member.unnamed_before && !member.lends_space &&
                  !member.type->has_empty_class && member.size.aligned_to(align) == member.size;
         });
}

void add_cautions(Reordering& result) {
  const Record& record = *result.type.as_record();
  const Rules rules = record.rules.value_or(Rules());
  if (rules.pack != 0 || rules.packed || std::ranges::any_of(record.members, &Member::packed)) {
    result.cautions.emplace_back(
        "It is packed, so it may be a wire or file format, whose order must not change.");
  }
  if (result.size == result.type.size) return;
  if (std::ranges::any_of(record.members,
                          [](const Member& member) { return member.unnamed_before.has_value(); })) {
    result.cautions.emplace_back(
        "It has unnamed bit-fields, so it may mirror hardware or a format.");
  }
  if (std::ranges::any_of(
          std::span(record.members).first(record.members.size() - 1),
          [](const Member& member) { return member.is_field() && member.size.is_zero(); })) {
    result.cautions.emplace_back(
        "It has members of size zero, which may mark the bounds of a group.");
  }
  if (std::ranges::any_of(record.members, [&](const Member& member) {
        return member.explicit_align >= result.type.target->cache_line;
      })) {
    result.cautions.emplace_back(
        "It aligns members to a cache line, so its holes may keep threads apart on purpose.");
  }
  if (record.may_hide_alignment)
    result.cautions.emplace_back(
        "This source of types may leave out explicit alignment, _Atomic and _BitInt, so check the "
        "declaration for those.");
  if (record.language == Language::kRust) {
    result.cautions.emplace_back("It is repr(C), so change any C declaration that mirrors it too.");
    if (record.members.front().name == "__0")
      result.cautions.emplace_back("It is a tuple struct, so its fields get other numbers.");
    if (result.type.name.contains('<') ||
        std::ranges::any_of(record.members,
                            [](const Member& member) { return member.type->name.contains('&'); }))
      result.cautions.emplace_back(
          "Debug info has no lifetimes and no type parameters, so make the moves in your own "
          "declaration.");
    return;
  }
  result.cautions.emplace_back(
      record.is_cxx()
          ? "C++ initialises members in the order of their declaration: check constructors, "
            "initialiser lists, structured bindings and defaulted comparisons."
          : "Check positional initialisers, casts to or from a struct that begins alike, and code "
            "built against the old layout.");
}

}  // namespace

Reordering in_order(const Type& record, std::vector<size_t> order) {
  const Type& type = record.bare();
  Reordering result{.type = record, .moved = moved_members(order), .order = std::move(order)};
  for (const size_t index : result.order) result.members.push_back(type.record->members[index]);
  const Placement placement = lay_out({type, result.members, type.record->rules.value_or(Rules())});
  for (size_t i = 0; Member& member : result.members) member.offset = placement.steps[i++].offset;
  result.lower_bound = result.size = placement.size;
  return result;
}

const Type& type_after(const Reordering& reordering, TypeArena& arena) {
  Type type = reordering.type.bare();
  type.size = reordering.size;
  type.record = std::make_shared<Record>(*type.record);
  type.record->members = reordering.members;
  for (Member& member : type.record->members)
    member.size = std::min(member.size, type.bits() - std::min(member.offset, type.bits()));
  return *arena.add(std::move(type));
}

Reordering reorder(const Type& record, const ReorderOptions& options) {
  derive(record);
  std::vector<std::string> cautions;
  std::vector<bool> fixed = fixed_members(record.bare(), options, &cautions);
  OrderSearch search(record.bare(), fixed);
  search.shrink();
  if (options.fewest_moves) search.calm();
  Reordering result = in_order(record, search.order());
  result.lower_bound = search.lower_bound();
  result.is_proven_smallest = search.is_proven();
  result.fixed = std::move(fixed);
  result.cautions = std::move(cautions);
  add_cautions(result);
  return result;
}

Reordering unmoved(const Type& record) {
  derive(record);
  return in_order(record, std::ranges::to<std::vector>(
                              std::views::iota(size_t{0}, record.as_record()->members.size())));
}

std::optional<uint64_t> best_size(const Type& record, const CommonPrefix* common_prefix) {
  const Type& type = record.bare();
  if (type.has_variants() || (type.record && type.record->is_in_compilers_order)) return type.size;
  if (!type.record || !type.record->rules) return std::nullopt;
  // Saving anything takes a whole step of the alignment in the record's own holes.
  Bits needed;
  for (const Member& member : type.record->members) {
    if (member.role != Role::kVirtualBase)
      needed += member.lends_space || is_overlaid(member) ? Bits() : member.size;
  }
  if (type.record->is_union() || needed.aligned_to(type.align) >= type.bits()) return type.size;
  std::vector<bool> fixed = fixed_members(type, {.common_prefix = common_prefix}, nullptr);
  if (sort_without_holes(*type.record, fixed)) return needed.aligned_to(type.align).floor_bytes();
  OrderSearch search(type, std::move(fixed));
  search.shrink();
  return search.size();
}

}  // namespace padlens
