#include "sources/dwarf/skipper.h"

#include <dwarf.h>

namespace padlens {
namespace {

uint64_t string_in(ByteView section, uint64_t offset) {
  return offset < section.size() ? std::bit_cast<uint64_t>(&section[offset]) : 0;
}

}  // namespace

UnitDie Skipper::enter(const Unit& unit) {
  unit_ = &unit;
  order_ = unit.sections->order;
  table_.read(unit);
  string_offsets_base_ =
      unit.string_offsets_start + (unit.version >= 5 ? uint64_t{2} * unit.offset_size : 0);
  UnitDie die = read_unit_die();
  if (die[RawDie::kStringOffsets] == 0) return die;
  string_offsets_base_ = die[RawDie::kStringOffsets];
  return read_unit_die();
}

UnitDie Skipper::read_unit_die() const {
  Cursor cursor(unit_->first_die, unit_->end, order_);
  const Abbreviation& entry = table_.at(cursor.leb());
  UnitDie die{};
  die.has_children = entry.has_children;
  read_attributes(cursor, entry, die, &die);
  return die;
}

uint64_t Skipper::indexed_string(uint64_t index) const {
  const DebugSections& sections = *unit_->sections;
  const uint64_t offset = string_offsets_base_ + (index * unit_->offset_size);
  if (offset >= sections.str_offsets.size()) return 0;
  return string_in(sections.str,
                   Cursor(sections.str_offsets, offset, order_).fixed(unit_->offset_size));
}

// A string or a link becomes its address. A form of the wrong class for its slot gives zero, so
// that damaged input cannot make a pointer of a number.
[[gnu::always_inline]] inline uint64_t Skipper::read_value(Cursor& cursor,
                                                           const Attribute& attribute,
                                                           RawDie& die) const {
  const RawDie::Slot slot = attribute.slot;
  const bool wants_text = slot == RawDie::kName || slot == RawDie::kFolder;
  const bool wants_link = slot >= RawDie::kType && slot <= RawDie::kSpecification;
  const auto text = [&](uint64_t address) { return wants_link ? 0 : address; };
  const auto number = [&](uint64_t value) { return wants_text || wants_link ? 0 : value; };
  const auto link = [&](uint64_t offset) -> uint64_t {
    const bool inside = offset < static_cast<uint64_t>(unit_->end - unit_->start);
    return inside && !wants_text ? std::bit_cast<uint64_t>(unit_->start + offset) : 0;
  };
  const auto block = [&](uint64_t size) {
    const ByteView bytes(cursor.skip(size), size);
    return slot == RawDie::kFact ? mix(0, as_chars(bytes)) : 0;
  };
  const DebugSections& sections = *unit_->sections;
  unsigned form = attribute.form;
  if (form == DW_FORM_indirect) [[unlikely]]
    form = cursor.leb();
  switch (form) {
    case DW_FORM_ref4:
      return link(cursor.fixed(4));
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref8:
      return link(cursor.fixed(fixed_size(form, *unit_)));
    case DW_FORM_ref_udata:
      return link(cursor.leb());
    case DW_FORM_strp:
      return text(string_in(sections.str, cursor.fixed(unit_->offset_size)));
    case DW_FORM_line_strp:
      return text(string_in(sections.line_str, cursor.fixed(unit_->offset_size)));
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      return text(string_in(sections.shared_str, cursor.fixed(unit_->offset_size)));
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
      return text(indexed_string(cursor.fixed(form - DW_FORM_strx1 + 1)));
    case DW_FORM_strx:
    case DW_FORM_GNU_str_index:
      return text(indexed_string(cursor.leb()));
    case DW_FORM_string:
      die.name_is_inline |= slot == RawDie::kName;
      return text(std::bit_cast<uint64_t>(cursor.string()));
    case DW_FORM_data1:
      return number(cursor.byte());
    case DW_FORM_implicit_const:
      return number(attribute.constant);
    case DW_FORM_udata:
    case DW_FORM_sdata:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
      return number(cursor.leb());
    case DW_FORM_exprloc:
    case DW_FORM_block:
      return block(cursor.leb());
    case DW_FORM_block1:
      return block(cursor.byte());
    case DW_FORM_block2:
      return block(cursor.fixed(2));
    case DW_FORM_block4:
      return block(cursor.fixed(4));
    default:
      break;
  }
  const int size = fixed_size(form, *unit_);
  if (size < 0) fail("an attribute has the unknown form {:#x}", form);
  const uint64_t value = cursor.fixed(size);
  if (wants_link) {
    const uint64_t origin = form == DW_FORM_ref_sig8 ? 0 : std::bit_cast<uint64_t>(unit_->sections);
    die.facts += fact(origin + form, value);
  }
  return number(value);
}

void Skipper::read_attributes(Cursor& cursor, const Abbreviation& entry, RawDie& die,
                              UnitDie* unit_die) const {
  for (const Attribute& attribute : table_.attributes_of(entry)) {
    cursor.skip(attribute.skip_before);
    const uint64_t value = read_value(cursor, attribute, die);
    if (attribute.slot < RawDie::kSlots) {
      die.slots[attribute.slot] = value;
    } else if (attribute.slot == RawDie::kFact) {
      die.facts += fact(attribute.name, value);
    } else if (attribute.slot < RawDie::kFact && unit_die != nullptr) {
      (*unit_die)[attribute.slot] = value;
    }
  }
  cursor.skip(entry.skip_after);
  die.next = cursor.position();
}

RawDie Skipper::read(DieAddress at) const {
  // Jumps to siblings hide from the processor that we only move forward.
  __builtin_prefetch(at + 1024);
  Cursor cursor(at, unit_->end, order_);
  RawDie die{};
  const uint64_t code = cursor.at_end() ? 0 : cursor.leb();
  const uint8_t* start = die.next = cursor.position();
  if (code == 0) return die;
  const Abbreviation& entry = table_.at(code);
  const Abbreviation::Shortcut& shortcut = entry.shortcut;
  die.tag = entry.tag;
  die.has_children = entry.has_children;
  die.is_declaration = entry.is_declaration;
  if (!shortcut.applies || unit_->end - start < entry.fixed_size + 4) {
    Cursor rest = cursor;
    read_attributes(rest, entry, die, nullptr);
    return die;
  }
  const auto link = [&](uint64_t offset) {
    return offset - 1 < static_cast<uint64_t>(unit_->end - unit_->start) - 1
               ? std::bit_cast<uint64_t>(unit_->start + offset)
               : 0;
  };
  const uint64_t name = shortcut.name.in(start);
  if (shortcut.name_is_indexed) {
    die.slots[RawDie::kName] = indexed_string(name);
  } else {
    die.slots[RawDie::kName] =
        string_in(unit_->sections->str, shortcut.name.mask != 0 ? name : UINT64_MAX);
  }
  die.slots[RawDie::kType] = link(shortcut.type.in(start));
  die.slots[RawDie::kSibling] = link(shortcut.sibling.in(start));
  die.slots[RawDie::kByteSize] = shortcut.byte_size.in(start) + shortcut.constant_size;
  die.facts = shortcut.constant_facts;
  for (const Abbreviation::Field& field : shortcut.facts)
    die.facts += fact(field.name, field.in(start)) * (field.mask & 1);
  die.next = start + entry.fixed_size;
  return die;
}

DieAddress Skipper::skip_children(DieAddress at) const {
  for (unsigned depth = 1; depth > 0 && at < unit_->end;) {
    const RawDie child = read(at);
    const bool can_jump = child.has_children && child.link(RawDie::kSibling) >= child.next;
    at = can_jump ? child.link(RawDie::kSibling) : child.next;
    if (child.has_children && !can_jump) ++depth;
    if (child.tag == 0) --depth;
  }
  return at;
}

// libdw would decode the unit's whole line program to get at these names.
std::vector<std::string> Skipper::files(UnitDie unit_die) const {
  Cursor cursor(unit_->sections->line, unit_die[RawDie::kLineTable], order_);
  const unsigned offset_size = cursor.enter_unit();
  const uint64_t version = cursor.fixed(2);
  cursor.skip((version >= 5 ? 2 : 0) + offset_size + (version >= 4 ? 5 : 4));
  cursor.skip(std::max<uint8_t>(cursor.byte(), 1) - 1);

  std::vector<std::string> folders;
  std::vector<std::string> files;
  const char* root = std::bit_cast<const char*>(unit_die[RawDie::kFolder]);
  const auto join = [](std::string_view folder, std::string_view name) {
    return name.starts_with('/') || folder.empty() ? std::string(name)
                                                   : fmt::format("{}/{}", folder, name);
  };
  const auto add_folder = [&](std::string_view name) {
    folders.push_back(folders.empty() ? std::string(name) : join(folders[0], name));
  };
  const auto add_file = [&](std::string_view name, uint64_t folder) {
    files.push_back(join(folder < folders.size() ? std::string_view(folders[folder]) : "", name));
  };
  if (version < 5) {
    add_folder(root != nullptr ? root : "");
    files.emplace_back();
    for (std::string_view name; !(name = cursor.string()).empty();) add_folder(name);
    for (std::string_view name; !(name = cursor.string()).empty(); cursor.leb(), cursor.leb()) {
      add_file(name, cursor.leb());
    }
    return files;
  }
  for (const bool is_folder : {true, false}) {
    std::vector<Attribute> columns(cursor.byte());
    for (Attribute& column : columns) {
      const uint64_t content = cursor.leb();
      column.slot = content == DW_LNCT_path ? RawDie::kName : RawDie::kIgnored;
      if (content == DW_LNCT_directory_index) column.slot = RawDie::kByteSize;
      column.form = cursor.leb();
    }
    for (uint64_t rows = cursor.leb(); rows > 0; --rows) {
      RawDie row{};
      const uint8_t* start = cursor.position();
      for (const Attribute& column : columns) {
        const uint64_t value = read_value(cursor, column, row);
        if (column.slot < RawDie::kSlots) row.slots[column.slot] = value;
      }
      if (cursor.position() == start) fail("a table of files has no names");
      const char* name = row.text(RawDie::kName) != nullptr ? row.text(RawDie::kName) : "";
      is_folder ? add_folder(name) : add_file(name, row.slots[RawDie::kByteSize]);
    }
  }
  return files;
}

}  // namespace padlens
