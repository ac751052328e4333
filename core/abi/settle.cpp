#include "abi/settle.h"

#include <bit>
#include <set>

#include "abi/engine.h"
#include "abi/hierarchy.h"
#include "abi/infer.h"
#include "model/coverage.h"
#include "support/error.h"
#include "support/limits.h"

namespace padlens {
namespace {

bool is_opaque(const Member& member) { return member.type->innermost().kind == Kind::kOpaque; }

void classify(Record& record) {
  record.is_pod = record.bases.empty() && !record.has_special_members;
  record.is_cxx11_pod = !record.has_special_members;
  for (const DirectBase& base : record.bases) {
    record.is_dynamic |= base.is_virtual || is_dynamic(*base.type);
  }
  record.is_empty = !record.is_dynamic;
  std::optional<Access> access;
  unsigned classes_with_data = 0;
  for (const Member& member : record.members) {
    const Record* inner = member.type->innermost().record.get();
    const bool is_reference = member.type->is(Kind::kReference);
    record.is_pod &=
        !is_reference && member.access == Access::kPublic && (inner == nullptr || inner->is_pod);
    record.is_cxx11_pod &= !is_reference && (inner == nullptr || inner->is_cxx11_pod);
    const bool is_empty_base = member.is_base() && inner != nullptr && inner->is_empty;
    record.is_empty &= is_empty_base;
    if (!is_empty_base && (member.is_base() || !access)) ++classes_with_data;
    if (member.is_field()) {
      record.is_cxx11_pod &= access.value_or(member.access) == member.access;
      access = member.access;
    }
  }
  record.is_pod &= !record.is_dynamic;
  record.is_cxx11_pod &= !record.is_dynamic && classes_with_data <= 1;
}

void add_implicit_members(Type& type, TypeArena& arena) {
  Record& record = *type.record;
  if (record.members.size() > limits::kMembers) {
    fail("{} has more than {} members, which is the limit.", type.name, limits::kMembers);
  }
  classify(record);
  const bool inherits_pointer = std::ranges::any_of(record.members, [](const Member& member) {
    return member.role == Role::kBase &&
           (is_dynamic(*member.type) || (is_opaque(member) && member.offset.is_zero()));
  });
  if (record.is_dynamic && !inherits_pointer) {
    const Type* pointer = arena.vtable_pointer(*type.target);
    record.members.insert(record.members.begin(),
                          {"(vtable pointer)", pointer, {}, pointer->bits(), Role::kVtablePointer});
  }
  for (const Type* base : virtual_bases_of(record)) {
    record.members.push_back(base_member(*base, Role::kVirtualBase, {}));
  }
}

bool place_virtual_bases_by_vtable(Type& type, const VtableWords& words) {
  const uint64_t word = type.target->pointer_size;
  const auto read_offset = [&](uint64_t position, uint64_t slot) -> std::optional<uint64_t> {
    // A subobject's address point follows its offset to the top and a pointer to the type info.
    const uint64_t to_top = -position & (word == 4 ? UINT32_MAX : UINT64_MAX);
    for (size_t point = 2; point <= words.size(); ++point) {
      if (words[point - 2] == to_top && !words[point - 1])
        return slot / word - 1 < point ? words[point - (slot / word)] : std::nullopt;
    }
    return std::nullopt;
  };
  const auto bases = locate_virtual_bases(*type.record, 0, read_offset);
  if (!bases ||
      std::ranges::any_of(*bases, [&](const Located& base) { return base.address >= type.size; }))
    return false;
  for (Member& member : type.record->members) {
    for (const Located& base : *bases) {
      if (member.role == Role::kVirtualBase && same_class(*base.type, class_of(member)))
        member.offset = Bits::of_bytes(base.address);
    }
  }
  return true;
}

// Where a member's data ends: its tail padding may lie outside a packed record.
Bits data_end(const Member& member) {
  const Record* record = member.type->as_record();
  if (record == nullptr || member.role == Role::kBitField) return member.range().end();
  return member.offset + Bits::of_bytes(std::min(record->sizes.data_size, member.type->size));
}

// A member whose size is not known may own everything up to the next one.
void extend_opaque_members(Type& type) {
  if (std::ranges::none_of(type.record->members, is_opaque)) return;
  std::set<Bits> starts = {type.bits()};
  for (const Member& member : type.record->members) {
    if (is_opaque(member) || !member.type->has_no_data()) starts.insert(member.offset);
  }
  for (Member& member : type.record->members) {
    if (!is_opaque(member) || !member.size.is_zero() || member.type->bare().is_flexible) continue;
    const auto next = starts.upper_bound(member.offset);
    if (next != starts.end()) member.size = *next - member.offset;
  }
}

// A member that lends its tail, which debug info does not say, may leave that tail outside.
bool lies_inside(const Member& member, Bits size) {
  if (member.offset > size) return false;
  if (data_end(member) <= size) return true;
  const Bits outside = member.range().end() - size;
  return member.type->as_record() != nullptr && outside <= member.type->padding_bits &&
         outside.floor_bytes() <= limits::kMaskBytes &&
         count_bits(
             Coverage()
                 .masks(*member.type, (size - member.offset).floor_bytes(), outside.floor_bytes())
                 .padding) == outside;
}

void mark_members_outside(Type& type, TypeArena& arena) {
  for (Member& member : type.record->members) {
    if (lies_inside(member, type.bits())) continue;
    member.offset = std::min(member.offset, type.bits()).aligned_to(1);
    member.size = Bits();
    member.role = Role::kField;
    type.record->variants.clear();
    member.type =
        arena.opaque(member.type->name, "the debug info puts it outside its record", *type.target);
  }
}

// Whatever follows the last known data may belong to a virtual base.
void mark_virtual_bases_unknown(Type& type, TypeArena& arena) {
  std::vector<Member>& members = type.record->members;
  std::erase_if(members, [](const Member& member) { return member.role == Role::kVirtualBase; });
  Bits end;
  for (const Member& member : members) end = std::max(end, data_end(member).aligned_to(1));
  if (end >= type.bits()) return;
  const Type* rest = arena.opaque("?", "their offsets cannot be worked out", *type.target);
  members.push_back({"(virtual bases)", rest, end, type.bits() - end, Role::kVirtualBase});
}

// With no rules to go by: the largest alignment that the offsets and the size allow.
void estimate_sizes(Type& type) {
  ClassSizes& sizes = type.record->sizes;
  type.align = std::max(type.explicit_align, 1U);
  for (const Member& member : type.record->members) {
    uint32_t align = std::max(member.type->align, member.explicit_align);
    if (is_opaque(member)) align = type.target->pointer_align();
    const uint64_t offset = member.role == Role::kBitField ? 0 : member.offset.floor_bytes();
    while (align > 1 && (offset % align != 0 || type.size % align != 0)) align /= 2;
    type.align = std::max(type.align, align);
    sizes.data_size = std::max(sizes.data_size, data_end(member).ceil_bytes());
    if (member.role != Role::kVirtualBase) {
      sizes.non_virtual_size = std::max(sizes.non_virtual_size, data_end(member).ceil_bytes());
    }
  }
  sizes.non_virtual_align = type.align;
}

void adopt(Type& type, const Placement& placement) {
  type.size = placement.size;
  type.align = placement.align;
  type.record->sizes = placement.sizes;
  for (size_t i = 0; Member& member : type.record->members) {
    member.offset = placement.steps[i++].offset;
  }
}

void clip_members(Type& type) {
  for (Member& member : type.record->members) {
    member.offset = std::min(member.offset, type.bits());
    member.size = std::min(member.size, type.bits() - member.offset);
  }
}

const Type* finish(Type&& type, TypeArena& arena) {
  clip_members(type);
  Record& record = *type.record;
  const auto is_virtual = [](const Member& member) { return member.role == Role::kVirtualBase; };
  if (std::ranges::none_of(record.members, is_virtual)) return arena.add(std::move(type));
  Type part = type;
  const auto part_record = part.record = std::make_shared<Record>(record);
  std::erase_if(part_record->members, is_virtual);
  part.size = part_record->sizes.data_size = record.sizes.non_virtual_size;
  part.align = record.sizes.non_virtual_align;
  clip_members(part);
  record.base_part = arena.add(std::move(part));
  return part_record->complete_class = arena.add(std::move(type));
}

// Whether C's rules, with a pack or an alignment that gives the recorded one, place the members
// where they are.
bool follows_c_rules(Type& type) {
  Record& record = *type.record;
  uint32_t natural = 1;
  for (const Member& member : record.members) natural = std::max(natural, member.type->align);
  const Rules rules{.pack = type.align < natural ? type.align : 0};
  type.explicit_align = type.align > natural ? type.align : 0;
  const Placement placement = lay_out({type, record.members, rules});
  if (placement.size != type.size ||
      !std::ranges::equal(placement.steps, record.members, {}, &Step::offset, &Member::offset))
    return false;
  record.rules = rules;
  return true;
}

// Debug info does not record repr(C). But rustc leaves no room to save in a struct that it is free
// to order, so one that follows C's rules as declared and has such room must be repr(C).
void find_rust_rules(Type& type) {
  Record& record = *type.record;
  if (record.has_variants() || std::ranges::any_of(record.members, is_opaque) ||
      follows_c_rules(type))
    return;
  record.is_in_compilers_order = true;
  std::ranges::stable_sort(record.members, {}, [](const Member& member) {
    return std::pair(member.offset, member.size);
  });
  follows_c_rules(type);
}

}  // namespace

const Type* settle_foreign(Type&& draft, TypeArena& arena) {
  const uint32_t recorded_align = std::exchange(draft.explicit_align, 0);
  mark_members_outside(draft, arena);
  extend_opaque_members(draft);
  estimate_sizes(draft);
  if (recorded_align != 0) draft.align = recorded_align;
  if (draft.record->language == Language::kRust) find_rust_rules(draft);
  return finish(std::move(draft), arena);
}

bool lends_tail(const Type& base) {
  const Record* record = base.as_record();
  if (record == nullptr || base.target->record_abi == RecordAbi::kMicrosoft) return false;
  return !(base.target->cxx11_pod ? record->is_cxx11_pod : record->is_pod) && !may_be_empty(base);
}

Member base_member(const Type& base, Role role, Bits offset) {
  const Type& part = base.as_base();
  return {.name = base.name,
          .type = &part,
          .offset = offset,
          .size = part.bits(),
          .role = role,
          .lends_space = lends_tail(part)};
}

const Type* settle_recorded(Type&& draft, TypeArena& arena, const SourceAbilities& source) {
  Record& record = *draft.record;
  record.may_hide_alignment = !source.records_alignment;
  mark_members_outside(draft, arena);
  add_implicit_members(draft, arena);
  const bool has_virtual_bases =
      !record.members.empty() && record.members.back().role == Role::kVirtualBase;
  // gcc records a virtual base's alignment on the class, whose own part needs less.
  if (std::ranges::any_of(record.members, [&](const Member& member) {
        return member.role == Role::kVirtualBase && member.type->align == draft.explicit_align;
      })) {
    draft.explicit_align = 0;
  }
  const bool is_microsoft = draft.target->record_abi == RecordAbi::kMicrosoft;
  // A base that is unknown may have virtual bases of its own.
  const bool has_unknown_base = std::ranges::any_of(record.members, [](const Member& member) {
    return member.is_base() &&
           (is_opaque(member) || (member.type->record && !member.type->record->rules &&
                                  !member.type->unknown_bits.is_zero()));
  });
  const bool placed = has_virtual_bases && !has_unknown_base && source.read_vtable &&
                      place_virtual_bases_by_vtable(draft, source.read_vtable());
  std::optional<Placement> placement;
  if (!has_unknown_base && !(has_virtual_bases && is_microsoft) &&
      std::ranges::none_of(record.members, is_opaque)) {
    placement = infer_rules(draft, placed, source.records_alignment);
  }
  if (placement) {
    adopt(draft, *placement);
    return finish(std::move(draft), arena);
  }
  if (has_virtual_bases && is_microsoft) {
    // MSVC puts pointers to tables of virtual bases wherever there is room.
    record.members.insert(
        record.members.begin(),
        {"(virtual base pointers)",
         arena.opaque("?", "MSVC's virtual bases are not modelled", *draft.target),
         {},
         draft.bits()});
  }
  if (!placed && (has_virtual_bases || (has_unknown_base && record.is_dynamic))) {
    mark_virtual_bases_unknown(draft, arena);
  }
  extend_opaque_members(draft);
  if (has_unknown_base && !record.is_dynamic) mark_virtual_bases_unknown(draft, arena);
  estimate_sizes(draft);
  return finish(std::move(draft), arena);
}

const Type* settle_by_rules(Type draft, const Rules& rules, TypeArena& arena) {
  add_implicit_members(draft, arena);
  draft.record->rules = rules;
  adopt(draft, lay_out({draft, draft.record->members, rules}));
  return finish(std::move(draft), arena);
}

}  // namespace padlens
