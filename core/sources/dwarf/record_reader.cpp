// The part of TypeReader that reads structs, classes and unions.
#include <absl/container/inlined_vector.h>

#include "abi/settle.h"
#include "sources/dwarf/attributes.h"
#include "sources/dwarf/record_details.h"
#include "sources/dwarf/type_reader.h"
#include "support/limits.h"

namespace padlens {
namespace {

// Taken in one pass, as libdw searches a DIE from its start for each attribute.
struct MemberAttributes {
  std::string_view name;
  std::optional<Dwarf_Die> type;
  std::optional<Dwarf_Attribute> location;
  std::optional<uint64_t> bit_size;
  std::optional<uint64_t> data_bit_offset;
  std::optional<uint64_t> bit_offset;
  std::optional<uint64_t> unit_size;
  std::optional<uint64_t> access;
  uint64_t align = 0;
  bool is_static = false;
  bool is_virtual = false;

  explicit MemberAttributes(Dwarf_Die& die) {
    const auto take = [](Dwarf_Attribute* attribute, void* self) -> int {
      static_cast<MemberAttributes*>(self)->take(attribute);
      return DWARF_CB_OK;
    };
    if (dwarf_getattrs(&die, take, this, 0) < 0) fail("a member is damaged");
  }

  void take(Dwarf_Attribute* attribute) {
    switch (attribute->code) {
      case DW_AT_name:
        name = text_of(attribute);
        break;
      case DW_AT_type:
        type = die_of(attribute);
        break;
      case DW_AT_data_member_location:
        location = *attribute;
        break;
      case DW_AT_bit_size:
        bit_size = number_of(attribute);
        break;
      case DW_AT_data_bit_offset:
        data_bit_offset = number_of(attribute);
        break;
      case DW_AT_bit_offset:
        bit_offset = number_of(attribute);
        break;
      case DW_AT_byte_size:
        unit_size = number_of(attribute);
        break;
      case DW_AT_accessibility:
        access = number_of(attribute);
        break;
      case DW_AT_alignment:
        align = number_of(attribute).value_or(0);
        break;
      case DW_AT_virtuality:
        is_virtual = number_of(attribute).value_or(0) != 0;
        break;
      case DW_AT_declaration:
      case DW_AT_external:
        is_static = true;
        break;
      default:
        break;
    }
  }

  Bits byte_offset() {
    if (!location) return {};
    std::optional<uint64_t> offset = number_of(&*location);
    if (!offset) {
      const auto expression = expression_of(&*location);
      if (expression.size() == 1 && expression[0].atom == DW_OP_plus_uconst)
        offset = expression[0].number;
    }
    if (offset.value_or(UINT64_MAX) > limits::kTypeBytes)
      fail("the offset of {} is not a usable constant", name);
    return Bits::of_bytes(offset.value_or(0));
  }

  // Before DWARF 4, a bit-field's offset counts from the top bit of its unit, and may be negative.
  Bits offset(const Type& declared) {
    if (data_bit_offset) return Bits(*data_bit_offset);
    if (!bit_offset) return byte_offset();
    if (declared.target->order == ByteOrder::kBig) return byte_offset() + Bits(*bit_offset);
    return byte_offset() + Bits::of_bytes(unit_size.value_or(declared.size)) - Bits(*bit_offset) -
           Bits(bit_size.value_or(0));
  }

  Access access_or(Access by_default) const {
    if (!access) return by_default;
    return access == DW_ACCESS_public    ? Access::kPublic
           : access == DW_ACCESS_private ? Access::kPrivate
                                         : Access::kProtected;
  }

  // The location reads "the word this far before the vtable's address point".
  std::optional<uint64_t> vtable_slot() {
    const auto expression = expression_of(location ? &*location : nullptr);
    if (expression.size() != 6 || expression[3].atom != DW_OP_minus) return std::nullopt;
    const Dwarf_Op& slot = expression[2];
    return slot.atom >= DW_OP_lit0 && slot.atom <= DW_OP_lit31 ? slot.atom - DW_OP_lit0
                                                               : slot.number;
  }
};

// A compiler describes an implicit constructor only if it has work to do.
bool is_special_member(Dwarf_Die& function, std::string_view class_name) {
  if (has(function, DW_AT_deleted) || number_of(function, DW_AT_defaulted) == DW_DEFAULTED_in_class)
    return false;
  const std::string_view name = text_of(function, DW_AT_name);
  return name.starts_with('~') || name == "operator=" ||
         (name.starts_with(class_name) && leaf_name(name) == class_name);
}

RecordKey key_of(int tag) {
  if (tag == DW_TAG_union_type) return RecordKey::kUnion;
  return tag == DW_TAG_class_type ? RecordKey::kClass : RecordKey::kStruct;
}

}  // namespace

const Type* TypeReader::read_record(Dwarf_Die& die) {
  Type type = draft(die, Kind::kRecord);
  if (type.size == 0 && !number_of(die, DW_AT_byte_size)) fail("it has no constant size");
  if (type.size > limits::kTypeBytes)
    fail("it claims {} bytes; the limit is {}", type.size, limits::kTypeBytes);
  type.is_anonymous = text_of(die, DW_AT_name).empty();
  type.record = std::make_shared<Record>(
      Record{.key = key_of(tag_of(die)), .language = names_.language(die)});
  type.declared_at = [this, die]() mutable { return names_.declared_at(die); };
  Record& record = *type.record;
  record.details = std::make_shared<DwarfRecordDetails>(names_, die);
  if (type.name.ends_with('>')) {
    record.template_argument = [this, die](unsigned index) mutable {
      const Type* argument = nullptr;
      for_each_child(die, [&](Dwarf_Die& child) {
        if (tag_of(child) == DW_TAG_template_type_parameter && index-- == 0)
          argument = type_of(child);
      });
      return argument;
    };
  }
  std::string_view class_name;
  std::vector<Dwarf_Die> variant_parts;
  absl::InlinedVector<Dwarf_Die, 32> parts;
  for_each_child(die, [&](Dwarf_Die& child) {
    const int tag = tag_of(child);
    if (tag == DW_TAG_member || tag == DW_TAG_inheritance) parts.push_back(child);
    if (tag == DW_TAG_subprogram && !record.has_special_members) {
      if (class_name.empty()) class_name = leaf_name(type.name);
      record.has_special_members = is_special_member(child, class_name);
    }
    if (tag == DW_TAG_variant_part) variant_parts.push_back(child);
  });
  record.members.reserve(parts.size());
  for (Dwarf_Die& part : parts)
    tag_of(part) == DW_TAG_member ? read_member(part, type) : read_inheritance(part, type);
  for (Dwarf_Die& part : variant_parts)
    parts.empty() && variant_parts.size() == 1 ? read_variant_part(part, type)
                                               : add_variant_part(part, type);
  // The bits of a record's bit-fields are numbered in the order in which its scalars are stored.
  for (const Member& member : record.members) {
    if (member.type->target->is_reversed && !member.type->innermost().record)
      type.target = member.type->target;
  }
  if (record.language == Language::kRust && !record.is_union()) find_unsized_tail(type);
  if (!record.is_c_family()) return settle_foreign(std::move(type), arena_);
  // gcc lists no members for a transparent union.
  if (record.is_union() && record.members.empty() && type.size > 1) {
    record.members.push_back(
        {"(members)",
         arena_.opaque("?", "the debug info lists no plain members", *type.target),
         {},
         type.bits()});
  }
  const auto read_vtable = [&] {
    need_main_reader();
    return file_.vtables().of(names_.qualified(die));
  };
  return settle_recorded(std::move(type), arena_, {.read_vtable = read_vtable});
}

// rustc gives a slice at the end of a struct the type of one element.
void TypeReader::find_unsized_tail(Type& type) {
  need_main_reader();
  if (type.record->members.empty()) return;
  Member& last = type.record->members.back();
  const Record* inner = last.type->as_record();
  const bool is_tail_itself =
      last.type->name.starts_with("dyn ") ||
      (inner != nullptr && !inner->members.empty() && inner->members.back().type->is_flexible);
  if (is_tail_itself || (last.range().end() <= type.bits() && !is_unsized_(type.name))) return;
  Type slice = draft_array(*last.type, std::nullopt);
  slice.name = slice.spelled_before = fmt::format("[{}]", last.type->name);
  slice.spelled_after.clear();
  last.type = arena_.add(std::move(slice));
  last.size = Bits();
}

void TypeReader::read_member(Dwarf_Die& die, Type& type) {
  MemberAttributes attributes(die);
  if (attributes.is_static || (attributes.bit_size && attributes.name.empty())) return;
  if (attributes.name.starts_with("_vptr") && has(die, DW_AT_artificial)) {
    type.record->is_dynamic = true;
    return;
  }
  const Type& member_type = attributes.type ? *read(*attributes.type) : *type_of(die);
  Member member{.name = std::string(attributes.name),
                .type = &member_type,
                .offset = attributes.offset(member_type),
                .size = member_type.bits()};
  if (attributes.bit_size && !member_type.is(Kind::kOpaque)) {
    if (member_type.bare().element != nullptr || member_type.as_record() != nullptr)
      fail("the bit-field {} is no integer", member.name);
    // In C++ a bit-field may be wider than its type; the rest is padding.
    member.role = Role::kBitField;
    member.size = std::min(member.size, Bits(*attributes.bit_size));
  } else if (member.offset.spare_bits() != 0) {
    fail("{} starts inside a byte, but is no bit-field", member.name);
  }
  // DWARF 2 has public as the default even in a class.
  member.access =
      attributes.access_or(type.record->key == RecordKey::kClass &&
                                   units_.all()[units_.index_of(address_of(die))].version > 2
                               ? Access::kPrivate
                               : Access::kPublic);
  // rustc repeats each type's alignment, even where a pack lowers it.
  if (std::has_single_bit(attributes.align) && type.record->is_c_family())
    member.explicit_align = attributes.align;
  type.record->members.push_back(std::move(member));
}

void TypeReader::read_inheritance(Dwarf_Die& die, Type& type) {
  MemberAttributes attributes(die);
  const Type& base = type_of(die)->bare();
  if (!base.record && base.kind != Kind::kOpaque) fail("its base {} is no class", base.name);
  type.record->bases.push_back(
      {&base, attributes.is_virtual,
       attributes.access_or(type.record->key == RecordKey::kClass ? Access::kPrivate
                                                                  : Access::kPublic),
       attributes.is_virtual ? attributes.vtable_slot() : std::nullopt});
  if (!attributes.is_virtual)
    type.record->members.push_back(base_member(base, Role::kBase, attributes.byte_offset()));
}

}  // namespace padlens
