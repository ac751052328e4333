#include "sources/dwarf/variables.h"

#include <ranges>
#include <set>

#include "sources/dwarf/attributes.h"
#include "sources/dwarf/call_sites.h"
#include "sources/languages.h"

namespace padlens {
namespace {

bool is_variable(int tag) { return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter; }

// The variables that a scope declares. A copy of an inlined function need not repeat those of its
// abstract entry: the static ones, and those that are optimised out altogether.
std::vector<Dwarf_Die> variables_in(Dwarf_Die& scope) {
  std::vector<Dwarf_Die> variables;
  std::set<DieAddress> repeated;
  const auto add = [&](Dwarf_Die& die) {
    if (!is_variable(tag_of(die)) || has(die, DW_AT_declaration) ||
        repeated.contains(address_of(die)))
      return;
    variables.push_back(die);
    if (const auto origin = die_of(die, DW_AT_abstract_origin))
      repeated.insert(address_of(*origin));
  };
  for_each_child(scope, add);
  if (auto abstract = die_of(scope, DW_AT_abstract_origin)) for_each_child(*abstract, add);
  return variables;
}

unsigned count_inlined_calls(std::span<Dwarf_Die> scopes) {
  return std::ranges::count(scopes, DW_TAG_inlined_subroutine, tag_of);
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

SourceLine VariableReader::line_at(uint64_t pc) {
  std::optional<Dwarf_Die> unit = code_.unit_at(pc);
  Dwarf_Line* row = unit ? dwarf_getsrc_die(&*unit, pc) : nullptr;
  int line = 0;
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  if (file == nullptr || dwarf_lineno(row, &line) != 0) return {};
  return {file, static_cast<uint32_t>(line)};
}

ExpressionContext VariableReader::inside(Dwarf_Die& function, const FrameContext& frame) const {
  return {.frame = frame,
          .target = file_.target(),
          .frame_base = frame_base_of(function, frame, file_.target())};
}

void VariableReader::locate_static(Dwarf_Die& die, Variable& variable) const {
  const Frame none;
  locate(die, {.frame = {.frame = none}, .target = file_.target()}, variable);
}

// On AArch64 most compilers give a thread-local no location. Only its symbol then says where it is.
std::optional<uint64_t> VariableReader::thread_offset_by_symbol(Dwarf_Die& die) {
  if (file_.layout().machine != EM_AARCH64 || file_.layout().thread_segment.size == 0 ||
      has(die, DW_AT_location) || has(die, DW_AT_const_value) || has(die, DW_AT_declaration))
    return std::nullopt;
  return file_.thread_offset_of(dwarf_hasattr_integrate(&die, DW_AT_linkage_name) != 0
                                    ? symbol_of(die)
                                    : types_.names().qualified(die));
}

Variable VariableReader::global(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Variable variable{.name = types_.names().qualified(die),
                    .type = types_.type_of(die),
                    .is_external = find_attribute(die, DW_AT_external, attribute) != nullptr};
  locate_static(die, variable);
  if (!variable.thread_offset) variable.thread_offset = thread_offset_by_symbol(die);
  if (variable.is_external && !has(die, DW_AT_location) &&
      find_attribute(die, DW_AT_const_value, attribute) == nullptr)
    variable.symbol = symbol_of(die);
  return variable;
}

std::vector<Variable> VariableReader::find_globals(const NameQuery& query,
                                                   std::optional<uint64_t> pc) {
  const std::optional<size_t> unit = code_.unit_number_at(pc);
  std::vector<Dwarf_Die> dies = finder_.variables(query, unit);
  std::vector<Variable> found;
  for (Dwarf_Die& die : dies) {
    found.push_back(global(die));
    found.back().is_in_unit_of_pc = units_.index_of(address_of(die)) == unit;
    if (dies.size() > 1) found.back().declared_at = types_.names().declared_at(die);
  }
  return found;
}

std::vector<Variable> VariableReader::thread_locals() {
  if (file_.layout().thread_segment.size == 0) return {};
  std::vector<Variable> found = all_with(&Variable::thread_offset);
  if (file_.layout().machine != EM_AARCH64) return found;
  for (Dwarf_Die& die : finder_.all_variables()) {
    if (thread_offset_by_symbol(die))
      found.emplace_back(global(die)).declared_at = types_.names().declared_at(die);
  }
  return found;
}

std::vector<Variable> VariableReader::all_with(std::optional<uint64_t> Variable::* place) {
  std::vector<Variable> found;
  for (const Unit& unit : units_.all()) {
    Dwarf_Die top = units_.die_at(unit.first_die);
    descend(top, [&](Dwarf_Die& die) {
      const int tag = tag_of(die);
      Variable untyped;
      if (tag == DW_TAG_variable && has(die, DW_AT_location)) locate_static(die, untyped);
      if (untyped.*place)
        found.emplace_back(global(die)).declared_at = types_.names().declared_at(die);
      return may_hold_functions(tag) && !has(die, DW_AT_declaration);
    });
  }
  return found;
}

std::vector<Variable> VariableReader::locals(const FrameContext& context, std::string_view only) {
  std::vector<Dwarf_Die> scopes = code_.scopes_at(context.file_pc());
  if (scopes.empty()) return {};
  Frame frame = context.frame;
  if (!frame.cfa && !frame.registers.empty()) {
    if (const std::optional<Caller> caller = call_frames_.caller_of(context, 0))
      frame.cfa = caller->cfa;
  }
  const FrameContext with_cfa{frame, context.bias, context.read, context.entry_value};
  const ExpressionContext machine = inside(scopes.front(), with_cfa);

  std::vector<Variable> found;
  std::string owner;
  for (size_t level = 0; level < scopes.size(); ++level) {
    Dwarf_Die& scope = scopes[level];
    if (tag_of(scope) != DW_TAG_lexical_block) owner = text_of(scope, DW_AT_name);
    std::vector<Variable> in_scope;
    for (Dwarf_Die& die : variables_in(scope)) {
      const std::string_view name = text_of(die, DW_AT_name);
      if (!only.empty() && name != only) continue;
      in_scope.push_back(
          {.name = std::string(name),
           .function = owner,
           .type = types_.type_of(die),
           .inline_depth = count_inlined_calls(std::span(scopes).subspan(level + 1))});
      locate(die, machine, in_scope.back());
    }
    found.insert(found.begin(), in_scope.begin(), in_scope.end());
  }
  return found;
}

std::vector<std::string> VariableReader::locals_yet_to_come(uint64_t pc) {
  const uint32_t line = line_at(pc).line;
  // In the middle of a line, a declaration on it may have run.
  const uint32_t first_to_come = line_at(pc - 1).line == line ? line + 1 : line;
  std::vector<std::string> names;
  std::vector<Dwarf_Die> scopes = code_.scopes_at(pc);
  for (Dwarf_Die& scope : scopes | std::views::reverse) {
    for (Dwarf_Die& die : variables_in(scope)) {
      int declared = 0;
      if (tag_of(die) == DW_TAG_variable && dwarf_decl_line(&die, &declared) == 0 && line != 0 &&
          std::cmp_greater_equal(declared, first_to_come))
        names.emplace_back(text_of(die, DW_AT_name));
    }
    if (tag_of(scope) != DW_TAG_lexical_block) break;
  }
  return names;
}

std::vector<FrameSlot> VariableReader::frame_slots(uint64_t pc, std::optional<FrameRule> known) {
  std::optional<Dwarf_Die> function = code_.function_at(pc);
  if (!function) return {};
  // Any frame address will do: only distances from it are kept.
  constexpr uint64_t kCfa = uint64_t{1} << 62;
  constexpr uint64_t kLargestFrame = uint64_t{1} << 32;
  const auto frame_at = [&](uint64_t address) {
    Frame frame{.pc = address, .cfa = kCfa};
    for (const std::optional<FrameRule>& rule : {known, call_frames_.frame_rule(address)}) {
      if (rule) frame.registers[rule->cfa_register] = kCfa - rule->cfa_offset;
    }
    return frame;
  };
  std::vector<FrameSlot> slots;
  const auto add = [&](Dwarf_Die& die, std::string_view owner) {
    for (const uint64_t address : live_addresses(die, pc)) {
      const Frame frame = frame_at(address);
      Variable place;
      locate(die, inside(*function, {.frame = frame}), place);
      if (!place.address || kCfa - *place.address > kLargestFrame) continue;
      Dwarf_Die declaration = die_of(die, DW_AT_abstract_origin).value_or(die);
      slots.push_back({std::string(text_of(die, DW_AT_name)), std::string(owner),
                       types_.type_of(die), kCfa - *place.address,
                       types_.names().declared_at(declaration)});
      break;
    }
  };
  std::vector<Dwarf_Die> owners = {*function};
  for (size_t i = 0; i < owners.size(); ++i) {
    Dwarf_Die owner = owners[i];
    descend(owner, [&](Dwarf_Die& die) {
      if (is_variable(tag_of(die))) add(die, text_of(owner, DW_AT_name));
      if (tag_of(die) == DW_TAG_inlined_subroutine) owners.push_back(die);
      return tag_of(die) == DW_TAG_lexical_block;
    });
  }
  return slots;
}

std::optional<CompiledFunction> VariableReader::function_at(uint64_t pc) {
  std::vector<Dwarf_Die> scopes = code_.scopes_at(pc);
  if (scopes.empty()) return std::nullopt;
  return CompiledFunction{.entry_point = entry_point_of(scopes.front()).value_or(0),
                          .symbol = symbol_of(scopes.front()),
                          .inlined_calls = count_inlined_calls(scopes)};
}

Signature VariableReader::signature_at(uint64_t pc) {
  std::optional<Dwarf_Die> function = code_.function_at(pc);
  Signature signature;
  if (!function) return signature;
  if (dwarf_hasattr_integrate(&*function, DW_AT_type) != 0)
    signature.result = types_.type_of(*function);
  Dwarf_Die declaration = die_of(*function, DW_AT_abstract_origin).value_or(*function);
  for_each_child(declaration, [&](Dwarf_Die& die) {
    if (tag_of(die) == DW_TAG_formal_parameter) signature.parameters.push_back(types_.type_of(die));
  });
  return signature;
}

std::vector<SourceCall> VariableReader::calls_at(uint64_t pc) {
  std::vector<SourceCall> calls;
  SourceLine place = line_at(pc);
  std::vector<Dwarf_Die> scopes = code_.scopes_at(pc);
  for (Dwarf_Die& scope : scopes | std::views::reverse) {
    if (tag_of(scope) == DW_TAG_lexical_block) continue;
    calls.push_back({symbol_of(scope), std::exchange(place, types_.names().called_at(scope))});
  }
  return calls;
}

bool VariableReader::is_compiled_code(uint64_t pc) {
  std::optional<Dwarf_Die> unit = code_.unit_at(pc);
  if (!unit) return false;
  const Language language = language_of_code(number_of(*unit, DW_AT_language).value_or(0));
  return language == Language::kC || language == Language::kCxx;
}

std::optional<RecordedCall> VariableReader::call_made_by(const FrameContext& caller) {
  std::optional<Dwarf_Die> function = code_.function_at(caller.file_pc());
  auto site = function ? call_site_returning_to(*function, caller.file_pc() + 1) : std::nullopt;
  if (!site) return std::nullopt;
  const ExpressionContext machine = inside(*function, caller);
  return describe_call(*site, &machine);
}

std::optional<uint64_t> VariableReader::argument_passed_by(const FrameContext& caller,
                                                           unsigned register_number) {
  std::optional<Dwarf_Die> function = code_.function_at(caller.file_pc());
  auto site = function ? call_site_returning_to(*function, caller.file_pc() + 1) : std::nullopt;
  return site ? argument_at(*site, register_number, inside(*function, caller)) : std::nullopt;
}

std::vector<RecordedCall> VariableReader::tail_calls_of(uint64_t pc) {
  std::optional<Dwarf_Die> function = code_.function_at(pc);
  return function ? tail_calls_in(*function) : std::vector<RecordedCall>();
}

}  // namespace padlens
