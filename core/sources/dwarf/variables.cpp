#include "sources/dwarf/variables.h"

#include "sources/dwarf/attributes.h"
#include "sources/dwarf/location.h"
#include "sources/elf/call_frames.h"
#include "support/limits.h"

namespace padlens {
namespace {

bool is_variable(int tag) { return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter; }
bool is_block(int tag) { return tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine; }

// Calls visit(die) on everything below `parent`, and goes into those for which it returns true.
template <typename Visit>
void descend(Dwarf_Die& parent, const Visit& visit, unsigned depth = 0) {
  if (depth > limits::kTypeNesting) return;
  for_each_child(parent, [&](Dwarf_Die& child) {
    if (visit(child)) descend(child, visit, depth + 1);
  });
}

bool may_hold_functions(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
         is_record_tag(tag);
}

// The function, then each block in it that holds `pc`.
std::vector<Dwarf_Die> scopes_at(std::optional<Dwarf_Die> function, uint64_t pc) {
  std::vector<Dwarf_Die> scopes;
  for (std::optional<Dwarf_Die> inner = function; inner;) {
    scopes.push_back(*inner);
    inner.reset();
    for_each_child(scopes.back(), [&](Dwarf_Die& die) {
      if (is_block(tag_of(die)) && dwarf_haspc(&die, pc) == 1) inner = die;
    });
  }
  return scopes;
}

// An address inside each part of the code where `variable` has a location.
std::vector<uint64_t> live_addresses(Dwarf_Die& variable, uint64_t in_body) {
  std::vector<uint64_t> addresses = {in_body};
  Dwarf_Attribute location;
  if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr) return {};
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  for (ptrdiff_t at = 0;
       (at = dwarf_getlocations(&location, at, &base, &begin, &end, &operations, &count)) > 0;) {
    if (begin != 0) addresses.push_back(begin);
  }
  return addresses;
}

}  // namespace

void VariableReader::add_ranges(Dwarf_Die& die, CodeRanges& ranges) {
  Dwarf_Addr base = 0;
  AddressRange range;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &range.begin, &range.end)) > 0;) {
    if (range.begin > 1) ranges.push_back({range, die});
  }
}

std::optional<Dwarf_Die> VariableReader::find(const CodeRanges& ranges, uint64_t pc) {
  const auto after = std::ranges::upper_bound(
      ranges, pc, {}, [](const CodeRange& code) { return code.range.begin; });
  if (after == ranges.begin() || !after[-1].range.contains(pc)) return std::nullopt;
  return after[-1].die;
}

// clang writes no .debug_aranges, so the units' own ranges are read.
std::optional<Dwarf_Die> VariableReader::unit_at(uint64_t pc) {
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
  std::optional<Dwarf_Die> unit = find(*unit_ranges_, pc);
  uint8_t type = 0;
  Dwarf_Die split{};
  if (unit) dwarf_cu_info(unit->cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  return type == DW_UT_skeleton && split.cu != nullptr ? split : unit;
}

SourceLine VariableReader::line_at(uint64_t pc) {
  std::optional<Dwarf_Die> unit = unit_at(pc);
  Dwarf_Line* row = unit ? dwarf_getsrc_die(&*unit, pc) : nullptr;
  int line = 0;
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  if (file == nullptr || dwarf_lineno(row, &line) != 0) return {};
  return {file, static_cast<uint32_t>(line)};
}

std::optional<Dwarf_Die> VariableReader::function_at(uint64_t pc) {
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

Variable VariableReader::global(Dwarf_Die die) {
  Variable variable{.name = types_.names().qualified(die), .type = types_.type_of(die)};
  locate(die, DW_AT_location, {Frame()}, variable);
  return variable;
}

std::vector<Variable> VariableReader::globals(std::optional<uint64_t> Variable::* kind) {
  std::vector<Variable> found;
  for (const Unit& unit : units_.all()) {
    Dwarf_Die top = units_.die_at(unit.first_die);
    descend(top, [&](Dwarf_Die& die) {
      const int tag = tag_of(die);
      Variable place;
      if (tag == DW_TAG_variable && has(die, DW_AT_location))
        locate(die, DW_AT_location, {Frame()}, place);
      if (place.*kind) found.push_back(global(die));
      return may_hold_functions(tag) && !has(die, DW_AT_declaration);
    });
  }
  return found;
}

std::vector<Variable> VariableReader::locals(const Frame& given, uint64_t bias,
                                             std::string_view only) {
  std::optional<Dwarf_Die> function = function_at(given.pc);
  if (!function) return {};
  Frame frame = given;
  if (const auto rule =
          frame.cfa || frame.registers.empty() ? std::nullopt : frame_rule_at(file_, frame.pc)) {
    if (frame.registers.contains(rule->cfa_register))
      frame.cfa = frame.registers[rule->cfa_register] + rule->cfa_offset;
  }
  const LocationContext context{frame, bias, frame_base_of(*function, frame)};
  std::vector<Variable> found;
  std::string owner;
  for (Dwarf_Die& scope : scopes_at(function, frame.pc)) {
    if (tag_of(scope) != DW_TAG_lexical_block) owner = text_of(scope, DW_AT_name);
    std::vector<Variable> in_scope;
    for_each_child(scope, [&](Dwarf_Die& die) {
      if (!is_variable(tag_of(die)) || has(die, DW_AT_declaration)) return;
      const std::string_view name = text_of(die, DW_AT_name);
      if (!only.empty() && name != only) return;
      in_scope.push_back({std::string(name), owner, types_.type_of(die)});
      locate(die, DW_AT_location, context, in_scope.back());
    });
    found.insert(found.begin(), in_scope.begin(), in_scope.end());
  }
  return found;
}

const Type* VariableReader::local_type(std::string_view name, uint64_t pc) {
  std::optional<Dwarf_Die> found;
  for (Dwarf_Die& scope : scopes_at(function_at(pc), pc)) {
    for_each_child(scope, [&](Dwarf_Die& die) {
      const int tag = tag_of(die);
      if ((is_record_tag(tag) || tag == DW_TAG_typedef) && !has(die, DW_AT_declaration) &&
          text_of(die, DW_AT_name) == name)
        found = die;
    });
  }
  return found ? types_.read(*found) : nullptr;
}

std::vector<FrameSlot> VariableReader::frame_slots(uint64_t pc) {
  std::optional<Dwarf_Die> function = function_at(pc);
  if (!function) return {};
  // Any frame address will do: only distances from it are kept.
  constexpr uint64_t kCfa = uint64_t{1} << 62;
  constexpr uint64_t kLargestFrame = uint64_t{1} << 32;
  const auto frame_at = [&](uint64_t address) {
    Frame frame{.pc = address, .cfa = kCfa};
    if (const auto rule = frame_rule_at(file_, address))
      frame.registers[rule->cfa_register] = kCfa - rule->cfa_offset;
    return frame;
  };
  const std::string owner(text_of(*function, DW_AT_name));
  std::vector<FrameSlot> slots;
  descend(*function, [&](Dwarf_Die& die) {
    if (!is_variable(tag_of(die))) return is_block(tag_of(die));
    for (const uint64_t address : live_addresses(die, pc)) {
      const Frame frame = frame_at(address);
      Variable place;
      locate(die, DW_AT_location, {frame, 0, frame_base_of(*function, frame)}, place);
      if (!place.address || kCfa - *place.address > kLargestFrame) continue;
      slots.push_back({std::string(text_of(die, DW_AT_name)), owner, types_.type_of(die),
                       kCfa - *place.address});
      break;
    }
    return false;
  });
  return slots;
}

}  // namespace padlens
