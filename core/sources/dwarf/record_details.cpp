#include "sources/dwarf/record_details.h"

#include <filesystem>

#include "model/type_name.h"
#include "sources/dwarf/attributes.h"

namespace padlens {

std::string DwarfRecordDetails::unit() const {
  Dwarf_Die unit;
  if (dwarf_diecu(&record_, &unit, nullptr, nullptr) == nullptr ||
      text_of(unit, DW_AT_name).empty())
    return "";
  return (std::filesystem::path(text_of(unit, DW_AT_comp_dir)) / text_of(unit, DW_AT_name))
      .lexically_normal();
}

std::string DwarfRecordDetails::function() const {
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes_die(&record_, &scopes);
  const std::unique_ptr<Dwarf_Die, decltype(&std::free)> owner(scopes, &std::free);
  for (Dwarf_Die& scope : std::span(scopes, std::max(count, 0))) {
    if (tag_of(scope) == DW_TAG_subprogram)
      return std::string(leaf_name(text_of(scope, DW_AT_name)));
  }
  return "";
}

std::vector<SourceLine> DwarfRecordDetails::field_places() const {
  std::vector<SourceLine> places;
  for_each_child(record_, [&](Dwarf_Die& child) {
    const bool has_name = has(child, DW_AT_name);
    if (tag_of(child) != DW_TAG_member || has(child, DW_AT_declaration) ||
        has(child, DW_AT_external) ||
        (has(child, DW_AT_artificial) && text_of(child, DW_AT_name).starts_with("_vptr")) ||
        (!has_name && has(child, DW_AT_bit_size)))
      return;
    // gcc gives an anonymous union no line, but its type has one.
    Dwarf_Die placed = has_name || has(child, DW_AT_decl_line)
                           ? child
                           : peeled(die_of(child, DW_AT_type).value_or(child));
    places.push_back(names_.declared_at(placed));
  });
  return places;
}

std::vector<VirtualFunction> DwarfRecordDetails::virtual_functions() const {
  std::vector<VirtualFunction> functions;
  for_each_child(record_, [&](Dwarf_Die& child) {
    Dwarf_Attribute attribute;
    const auto slot = expression_of(dwarf_attr(&child, DW_AT_vtable_elem_location, &attribute));
    if (tag_of(child) != DW_TAG_subprogram || !has(child, DW_AT_virtuality)) return;
    if (text_of(child, DW_AT_name).starts_with('~')) {
      functions.push_back({std::string(VirtualFunction::kDestructor)});
    } else if (slot.size() == 1) {
      functions.push_back({names_.signature_of(child), slot.front().number});
    }
  });
  return functions;
}

}  // namespace padlens
