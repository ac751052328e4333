#include "sources/dwarf/code_index.h"

namespace padlens {

void CodeIndex::add_ranges(Dwarf_Die& die, CodeRanges& ranges) {
  Dwarf_Addr base = 0;
  AddressRange range;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &range.begin, &range.end)) > 0;) {
    // Linkers put 0 or 1 for code that they dropped.
    if (range.begin > 1) ranges.push_back({range, die});
  }
}

std::optional<Dwarf_Die> CodeIndex::find(const CodeRanges& ranges, uint64_t pc) {
  const CodeRange* code = find_by_address(ranges, pc);
  return code != nullptr ? std::optional(code->die) : std::nullopt;
}

std::optional<Dwarf_Die> CodeIndex::unit_in_address_table(uint64_t pc) const {
  Dwarf* dwarf = units_.all().empty() ? nullptr : units_.all().front().sections->dwarf;
  Dwarf_Aranges* table = nullptr;
  Dwarf_Addr begin = 0;
  Dwarf_Off offset = 0;
  Dwarf_Die unit;
  const bool is_listed =
      dwarf_getaranges(dwarf, &table, nullptr) == 0 &&
      dwarf_getarangeinfo(dwarf_getarange_addr(table, pc), &begin, nullptr, &offset) == 0;
  if (!is_listed || begin <= 1 || dwarf_offdie(dwarf, offset, &unit) == nullptr)
    return std::nullopt;
  return dwarf_haspc(&unit, pc) == 1 ? std::optional(unit) : std::nullopt;
}

std::optional<Dwarf_Die> CodeIndex::unit_by_own_ranges(uint64_t pc) {
  if (!unit_ranges_) {
    unit_ranges_.emplace();
    for (const Unit& unit : units_.all()) {
      if (unit.sections->is_split || unit.in_types_section) continue;
      Dwarf_Die die = units_.die_at(unit.first_die);
      add_ranges(die, *unit_ranges_);
    }
    std::ranges::stable_sort(*unit_ranges_, {},
                             [](const CodeRange& code) { return code.range.begin; });
  }
  return find(*unit_ranges_, pc);
}

// The table in .debug_aranges spares reading every unit, but clang writes none.
std::optional<Dwarf_Die> CodeIndex::unit_at(uint64_t pc) {
  std::optional<Dwarf_Die> unit = unit_ranges_ ? std::nullopt : unit_in_address_table(pc);
  if (!unit) unit = unit_by_own_ranges(pc);
  uint8_t type = 0;
  Dwarf_Die split{};
  if (unit) dwarf_cu_info(unit->cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  return type == DW_UT_skeleton && split.cu != nullptr ? split : unit;
}

std::optional<Dwarf_Die> CodeIndex::function_at(uint64_t pc) {
  std::optional<Dwarf_Die> unit = unit_at(pc);
  if (!unit) return std::nullopt;
  const auto [entry, is_new] = function_ranges_.try_emplace(address_of(*unit));
  CodeRanges& ranges = entry->second;
  if (is_new) {
    descend(*unit, [&](Dwarf_Die& die) {
      if (tag_of(die) == DW_TAG_subprogram) add_ranges(die, ranges);
      return may_hold_functions(tag_of(die));
    });
    std::ranges::stable_sort(ranges, {}, [](const CodeRange& code) { return code.range.begin; });
  }
  return find(ranges, pc);
}

std::vector<Dwarf_Die> CodeIndex::scopes_at(uint64_t pc) {
  std::vector<Dwarf_Die> scopes;
  for (std::optional<Dwarf_Die> inner = function_at(pc); inner;) {
    scopes.push_back(*inner);
    inner.reset();
    for_each_child(scopes.back(), [&](Dwarf_Die& die) {
      if (is_block(tag_of(die)) && dwarf_haspc(&die, pc) == 1) inner = die;
    });
  }
  return scopes;
}

std::optional<size_t> CodeIndex::unit_number_at(std::optional<uint64_t> pc) {
  const std::optional<Dwarf_Die> unit = pc ? unit_at(*pc) : std::nullopt;
  return unit ? std::optional(units_.index_of(address_of(*unit))) : std::nullopt;
}

}  // namespace padlens
