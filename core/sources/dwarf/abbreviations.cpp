#include "sources/dwarf/abbreviations.h"

#include <dwarf.h>

namespace padlens {
namespace {

constexpr RawDie::Slot slot_for(uint64_t attribute) {
  switch (attribute) {
    case DW_AT_name:
      return RawDie::kName;
    case DW_AT_type:
      return RawDie::kType;
    case DW_AT_sibling:
      return RawDie::kSibling;
    case DW_AT_specification:
      return RawDie::kSpecification;
    case DW_AT_byte_size:
      return RawDie::kByteSize;
    case DW_AT_language:
      return RawDie::kLanguage;
    case DW_AT_str_offsets_base:
      return RawDie::kStringOffsets;
    case DW_AT_stmt_list:
      return RawDie::kLineTable;
    case DW_AT_comp_dir:
      return RawDie::kFolder;
    case DW_AT_data_member_location:
    case DW_AT_data_bit_offset:
    case DW_AT_bit_offset:
    case DW_AT_bit_size:
    case DW_AT_alignment:
    case DW_AT_count:
    case DW_AT_upper_bound:
    case DW_AT_encoding:
    case DW_AT_const_value:
    case DW_AT_virtuality:
    case DW_AT_signature:
    case DW_AT_GNU_vector:
    case DW_AT_endianity:
    case DW_AT_lower_bound:
    case DW_AT_byte_stride:
    case DW_AT_bit_stride:
    case DW_AT_discr_value:
      return RawDie::kFact;
    default:
      return RawDie::kIgnored;
  }
}

// A table, as the switch would be mispredicted for each of millions of attributes.
constexpr auto kCommonSlots = [] {
  std::array<RawDie::Slot, 256> slots{};
  for (size_t name = 0; name < slots.size(); ++name) slots[name] = slot_for(name);
  return slots;
}();

}  // namespace

inline void Abbreviation::Shortcut::add(const Attribute& attribute, int offset, int size) {
  const unsigned form = attribute.form;
  const Field field{size >= 4 ? UINT32_MAX : (1U << (8 * size)) - 1, static_cast<uint16_t>(offset),
                    attribute.name};
  const bool is_number = form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4;
  const bool is_constant = form == DW_FORM_implicit_const;
  const bool is_indexed = form >= DW_FORM_strx1 && form <= DW_FORM_strx4;
  if (attribute.slot == RawDie::kName && (is_indexed || (form == DW_FORM_strp && size == 4))) {
    name = field;
    name_is_indexed = is_indexed;
  } else if (form == DW_FORM_ref4 &&
             (attribute.slot == RawDie::kType || attribute.slot == RawDie::kSibling)) {
    (attribute.slot == RawDie::kType ? type : sibling) = field;
  } else if (attribute.slot == RawDie::kByteSize && (is_number || is_constant)) {
    byte_size = field;
    constant_size = attribute.constant;
  } else if (attribute.slot == RawDie::kFact && is_constant) {
    constant_facts += fact(attribute.name, attribute.constant);
  } else if (attribute.slot == RawDie::kFact && is_number && facts[1].mask == 0) {
    facts[facts[0].mask == 0 ? 0 : 1] = field;
  } else {
    applies = false;
  }
}

int fixed_size(unsigned form, const Unit& unit) {
  switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
      return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
      return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
      return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
      return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
      return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
      return 8;
    case DW_FORM_data16:
      return 16;
    case DW_FORM_addr:
      return unit.address_size;
    case DW_FORM_ref_addr:
      return unit.version == 2 ? unit.address_size : unit.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_GNU_ref_alt:
      return unit.offset_size;
    default:
      return -1;
  }
}

void AbbreviationTable::read(const Unit& unit) {
  const bool is_read = unit_ != nullptr && unit_->sections == unit.sections &&
                       unit_->abbrev_offset == unit.abbrev_offset &&
                       unit_->offset_size == unit.offset_size && !entries_.empty();
  unit_ = &unit;
  if (is_read) return;
  constexpr uint64_t kLargestCode = 1 << 20;
  for (unsigned form = 0; form < form_sizes_.size(); ++form)
    form_sizes_[form] = fixed_size(form, *unit_);
  entries_.clear();
  attributes_.clear();
  Cursor cursor(unit_->sections->abbrev, unit_->abbrev_offset, unit_->sections->order);
  while (const uint64_t code = cursor.leb()) {
    if (code > kLargestCode) fail("an abbreviation has the number {}", code);
    if (code >= entries_.size()) entries_.resize(code + 16);
    if (entries_[code].tag != 0) fail("the abbreviation {} is defined twice", code);
    read_entry(cursor, entries_[code]);
  }
}

// Runs of unwanted attributes of fixed size become one skip.
void AbbreviationTable::read_entry(Cursor& table, Abbreviation& entry) {
  // A local copy can stay in registers.
  Cursor cursor = table;
  entry.first = attributes_.size();
  entry.tag = cursor.leb();
  entry.has_children = cursor.byte() != 0;
  entry.shortcut.applies =
      unit_->sections->order == ByteOrder::kLittle && std::endian::native == std::endian::little;
  while (true) {
    const uint64_t name = cursor.leb();
    const auto form = static_cast<uint16_t>(cursor.leb());
    if (name == 0 && form == 0) break;
    const uint64_t constant = form == DW_FORM_implicit_const ? cursor.leb() : 0;
    const int size = form < form_sizes_.size() ? form_sizes_[form] : fixed_size(form, *unit_);
    const RawDie::Slot slot = name < kCommonSlots.size() ? kCommonSlots[name] : slot_for(name);
    entry.is_declaration |= name == DW_AT_declaration;
    entry.shortcut.applies &= size >= 0 && entry.fixed_size < UINT16_MAX;
    if (slot == RawDie::kIgnored && size >= 0) {
      entry.skip_after += size;
    } else {
      Abbreviation::Attribute& attribute = attributes_.emplace_back();
      attribute.constant = constant;
      attribute.skip_before = std::exchange(entry.skip_after, 0);
      attribute.name = name;
      attribute.form = form;
      attribute.slot = slot;
      if (entry.shortcut.applies) entry.shortcut.add(attribute, entry.fixed_size, size);
    }
    if (entry.shortcut.applies) entry.fixed_size += size;
  }
  entry.count = attributes_.size() - entry.first;
  table = cursor;
}

}  // namespace padlens
