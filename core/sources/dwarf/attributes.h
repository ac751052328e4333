// libdw's attribute calls, in terms of optional values.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <optional>
#include <span>
#include <string_view>

namespace padlens {

// clang's DW_TAG_LLVM_ptrauth_type, a qualifier.
constexpr int kPointerAuthenticationTag = 0x4300;

inline const uint8_t* address_of(const Dwarf_Die& die) {
  return static_cast<const uint8_t*>(die.addr);
}
inline int tag_of(Dwarf_Die& die) { return dwarf_tag(&die); }
inline bool has(Dwarf_Die& die, unsigned name) { return dwarf_hasattr(&die, name) != 0; }

inline std::string_view text_of(Dwarf_Attribute* attribute) {
  const char* text = dwarf_formstring(attribute);
  return text != nullptr ? text : "";
}

std::optional<Dwarf_Die> die_of(Dwarf_Attribute* attribute);
// The DIE's own attribute, or else that of its declaration or its abstract origin. Null if none.
Dwarf_Attribute* find_attribute(Dwarf_Die die, unsigned name, Dwarf_Attribute& found);

inline std::string_view text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return text_of(find_attribute(die, name, attribute));
}

// Negative constants wrap around.
inline std::optional<uint64_t> number_of(Dwarf_Attribute* attribute) {
  Dwarf_Word value = 0;
  return dwarf_formudata(attribute, &value) == 0 ? std::optional(value) : std::nullopt;
}

inline std::optional<uint64_t> number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return number_of(dwarf_attr(&die, name, &attribute));
}

inline std::optional<Dwarf_Die> die_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return die_of(find_attribute(die, name, attribute));
}

// Past typedefs and qualifiers.
Dwarf_Die peeled(Dwarf_Die type);

inline std::span<const Dwarf_Op> expression_of(Dwarf_Attribute* attribute) {
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (attribute == nullptr || dwarf_getlocation(attribute, &operations, &count) != 0) return {};
  return {operations, count};
}

template <typename Visit>
void for_each_child(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child;
  if (dwarf_child(&parent, &child) != 0) return;
  do {
    visit(child);
  } while (dwarf_siblingof(&child, &child) == 0);
}

}  // namespace padlens
