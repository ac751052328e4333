// The part of TypeReader that reads variant parts.
//
// A Rust enum is a struct with nothing but a variant part, in which each variant has one member: a
// struct as large as the enum. Ada and Pascal put a variant part beside plain members, and list
// each variant's members directly. That is read as an anonymous enum of the same shape.
#include <absl/cleanup/cleanup.h>

#include "abi/settle.h"
#include "sources/dwarf/attributes.h"
#include "sources/dwarf/cursor.h"
#include "sources/dwarf/type_reader.h"
#include "support/limits.h"

namespace padlens {
namespace {

Type draft_part_of(const Type& outer, std::string name) {
  return {.kind = Kind::kRecord,
          .name = std::move(name),
          .target = outer.target,
          .size = outer.size,
          .is_anonymous = true,
          .record = std::make_shared<Record>(Record{.language = outer.record->language})};
}

// A negative value is extended to 128 bits.
std::vector<Variant::TagValues> tag_values(Dwarf_Die& variant, const Type& tag) {
  const bool is_signed = tag.bare().is_signed;
  std::vector<Variant::TagValues> values;
  Dwarf_Attribute attribute;
  Dwarf_Block block;
  if (dwarf_attr(&variant, DW_AT_discr_value, &attribute) != nullptr) {
    __uint128_t value = number_of(&attribute).value_or(0);
    if (Dwarf_Sword number = 0; is_signed && dwarf_formsdata(&attribute, &number) == 0)
      value = __int128_t{number};
    if (dwarf_formblock(&attribute, &block) == 0)
      value = read_unsigned({block.data, block.length}, tag.target->order);
    values.push_back({value, value});
  } else if (dwarf_formblock(dwarf_attr(&variant, DW_AT_discr_list, &attribute), &block) == 0) {
    Cursor cursor(ByteView(block.data, block.length), 0, tag.target->order);
    const auto number = [&] {
      const uint8_t* start = cursor.position();
      const __uint128_t bits = cursor.leb();
      return is_signed ? sign_extended(
                             bits, Bits(std::min<uint64_t>(7 * (cursor.position() - start), 64)))
                       : bits;
    };
    while (!cursor.at_end()) {
      const bool is_range = cursor.byte() == DW_DSC_range;
      const __uint128_t first = number();
      values.push_back({first, is_range ? number() : first});
    }
  }
  return values;
}

}  // namespace

void TypeReader::add_variant_part(Dwarf_Die& die, Type& type) {
  Type part = draft_part_of(type, "(variants)");
  read_variant_part(die, part);
  type.record->members.push_back(
      {.type = settle_foreign(std::move(part), arena_), .size = type.bits()});
}

void TypeReader::read_variant_part(Dwarf_Die& die, Type& type) {
  Record& record = *type.record;
  record.key = RecordKey::kEnum;
  if (std::optional<Dwarf_Die> tag = die_of(die, DW_AT_discr)) {
    read_member(*tag, type);
    if (record.members.empty() || !record.members.back().type->is_whole_number() ||
        record.members.back().range().end() > type.bits())
      fail("its tag is no number inside it");
    record.tag = record.members.back();
    // Outside Rust, a tag with a name is a plain member of the record around the variants.
    record.members.clear();
    if ((record.tag->name.empty() || record.language == Language::kRust) &&
        record.tag->role == Role::kField) {
      record.tag->role = Role::kTag;
      record.tag->name = "(tag)";
      record.members.push_back(*record.tag);
    }
  }
  for_each_child(die, [&](Dwarf_Die& child) {
    if (tag_of(child) != DW_TAG_variant) return;
    const Type* data = read_variant(child, type);
    record.variants.push_back({record.members.size(), record.tag
                                                          ? tag_values(child, *record.tag->type)
                                                          : std::vector<Variant::TagValues>()});
    record.members.push_back({.name = data->is_anonymous
                                          ? fmt::format("(variant {})", record.variants.size())
                                          : std::string(leaf_name(data->name)),
                              .type = data,
                              .size = data->bits(),
                              .role = Role::kVariant});
  });
}

const Type* TypeReader::read_variant(Dwarf_Die& die, const Type& outer) {
  ++depth_;
  const absl::Cleanup leave = [&] { --depth_; };
  if (depth_ > limits::kTypeNesting)
    fail("its variants nest more than {} levels deep", limits::kTypeNesting);
  Type data = draft_part_of(outer, "(variant)");
  for_each_child(die, [&](Dwarf_Die& child) {
    if (tag_of(child) == DW_TAG_member) read_member(child, data);
    if (tag_of(child) == DW_TAG_variant_part) add_variant_part(child, data);
  });
  const std::vector<Member>& members = data.record->members;
  const bool is_wrapper = outer.record->language == Language::kRust && members.size() == 1 &&
                          members[0].type->record && members[0].offset.is_zero();
  return is_wrapper ? members[0].type : settle_foreign(std::move(data), arena_);
}

}  // namespace padlens
