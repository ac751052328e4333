// Finds the unit, the function and the blocks that an address of code lies in.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "sources/dwarf/attributes.h"
#include "sources/dwarf/outline.h"
#include "support/limits.h"

namespace padlens {

inline bool is_block(int tag) {
  return tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
}

// Calls visit(die) on everything below `parent`, and goes into those for which it returns true.
template <typename Visit>
void descend(Dwarf_Die& parent, const Visit& visit, unsigned depth = 0) {
  if (depth > limits::kTypeNesting) return;
  for_each_child(parent, [&](Dwarf_Die& child) {
    if (visit(child)) descend(child, visit, depth + 1);
  });
}

inline bool may_hold_functions(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
         is_record_tag(tag);
}

class CodeIndex {
 public:
  explicit CodeIndex(const Units& units) : units_(units) {}

  // For split DWARF, this is the split unit.
  std::optional<Dwarf_Die> unit_at(uint64_t pc);
  std::optional<size_t> unit_number_at(std::optional<uint64_t> pc);
  // The function that has code of its own there, not one that is inlined into it.
  std::optional<Dwarf_Die> function_at(uint64_t pc);
  // That function, then each block and inlined call in it that holds `pc`, outermost first.
  std::vector<Dwarf_Die> scopes_at(uint64_t pc);

 private:
  struct CodeRange {
    AddressRange range;
    Dwarf_Die die;
  };
  using CodeRanges = std::vector<CodeRange>;

  std::optional<Dwarf_Die> unit_in_address_table(uint64_t pc) const;
  std::optional<Dwarf_Die> unit_by_own_ranges(uint64_t pc);
  static void add_ranges(Dwarf_Die& die, CodeRanges& ranges);
  static std::optional<Dwarf_Die> find(const CodeRanges& ranges, uint64_t pc);

  const Units& units_;
  std::optional<CodeRanges> unit_ranges_;
  absl::flat_hash_map<DieAddress, CodeRanges> function_ranges_;
};

}  // namespace padlens
