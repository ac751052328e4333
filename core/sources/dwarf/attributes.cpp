// libdw follows a reference into a DWARF 5 supplementary file as if it led into the same file. So
// every step from one DIE to another is taken here, and none inside libdw.
#include "sources/dwarf/attributes.h"

#include "support/limits.h"

namespace padlens {

std::optional<Dwarf_Die> die_of(Dwarf_Attribute* attribute) {
  Dwarf_Die target;
  if (attribute != nullptr &&
      (attribute->form == DW_FORM_ref_sup4 || attribute->form == DW_FORM_ref_sup8)) {
    Dwarf_Attribute offset = *attribute;
    offset.code = DW_AT_const_value;
    offset.form = attribute->form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
    Dwarf* shared = dwarf_getalt(dwarf_cu_getdwarf(attribute->cu));
    return dwarf_offdie(shared, number_of(&offset).value_or(0), &target) != nullptr
               ? std::optional(target)
               : std::nullopt;
  }
  return dwarf_formref_die(attribute, &target) != nullptr ? std::optional(target) : std::nullopt;
}

Dwarf_Attribute* find_attribute(Dwarf_Die die, unsigned name, Dwarf_Attribute& found) {
  constexpr int kLongestChain = 16;
  for (int step = 0; step < kLongestChain; ++step) {
    if (has(die, name)) return dwarf_attr(&die, name, &found);
    const unsigned link =
        has(die, DW_AT_abstract_origin) ? DW_AT_abstract_origin : DW_AT_specification;
    const std::optional<Dwarf_Die> next =
        has(die, link) ? die_of(dwarf_attr(&die, link, &found)) : std::nullopt;
    if (!next) break;
    die = *next;
  }
  // libdw knows the skeleton, which has some attributes of a split unit.
  return tag_of(die) == DW_TAG_compile_unit ? dwarf_attr_integrate(&die, name, &found) : nullptr;
}

Dwarf_Die peeled(Dwarf_Die type) {
  for (unsigned depth = 0; depth < limits::kTypeNesting; ++depth) {
    const int tag = tag_of(type);
    const bool is_alias = tag == DW_TAG_typedef || tag == DW_TAG_const_type ||
                          tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
                          tag == DW_TAG_atomic_type;
    const std::optional<Dwarf_Die> next = is_alias ? die_of(type, DW_AT_type) : std::nullopt;
    if (!next) break;
    type = *next;
  }
  return type;
}

}  // namespace padlens
