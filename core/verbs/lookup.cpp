#include "verbs/lookup.h"

#include <fmt/format.h>

#include "support/error.h"
#include "target/snapshot.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

std::string advice_on_unknown(Context& context, const NameQuery& query) {
  std::vector<std::string> names = context.host.local_names();
  if (const Module& main = context.program.module(0); main.info) {
    for (const std::vector<std::string>& list :
         {main.types().type_names(), main.variables().global_names()}) {
      for (const std::string& name : list)
        names.emplace_back(query.text() == query.leaf() ? leaf_name(name) : name);
    }
  }
  std::string advice = did_you_mean(query.text(), names);
  const ProcessInfo::State state = context.host.process().state;
  if (state == ProcessInfo::State::kRunning)
    advice += " The process is running, so it has no locals.";
  if (state == ProcessInfo::State::kExited)
    advice += " The process has exited, so it has no locals.";
  if (Snapshot* snapshot = context.host.snapshot(); snapshot != nullptr && !query.is_tagged()) {
    if (const std::string reason = snapshot->why_frames_are_missing(); !reason.empty())
      advice += fmt::format(" Note that {}.", reason);
    for (const std::string& warning : snapshot->source()->warnings())
      advice += " Note that " + warning;
  }
  advice += context.note_on_missing_libraries();
  for (const std::string& warning : context.program.warnings()) advice += " Note that " + warning;
  return advice.empty() ? " Code must be built with -g, and a type that it never uses is left out."
                        : advice;
}

}  // namespace

std::vector<FoundType> types_named(Context& context, const NameQuery& query) {
  const std::string& source = context.options[option::kTypesFrom];
  TypeSource* native = context.host.native_types();
  if (source == "lldb" && native == nullptr) fail("--types-from lldb works only in LLDB.");
  std::vector<FoundType> found;
  if (source != "lldb") found = context.program.find_types(query, context.host.pc());
  if (!found.empty() || source == "dwarf" || native == nullptr ||
      (query.is_glob() && !context.has_only_native_types()))
    return found;
  found = native->find_types(query, std::nullopt);
  if (!found.empty()) context.distrust_debugger_if_mismatched(std::nullopt);
  return found;
}

const Type* find_type(Context& context, const std::string& name) {
  const std::vector<FoundType> found = types_named(context, NameQuery(name));
  return found.empty() ? nullptr : &pick_type(context, name, found);
}

size_t pick_one(Context& context, const std::string& name, std::string_view noun,
                const std::vector<std::string>& descriptions) {
  const uint64_t pick = context.options[option::kPick].value_or(0);
  if (pick >= 1 && pick <= descriptions.size()) return pick - 1;
  constexpr size_t kListed = 20;
  std::string list;
  for (size_t i = 0; i < std::min(descriptions.size(), kListed); ++i)
    list += fmt::format("\n  {:>2}  {}", i + 1, printable(descriptions[i]));
  if (descriptions.size() > kListed) list += "\n  ...";
  fail("'{}' names {}. Give more of the name, or add --pick N:{}", name,
       counted(descriptions.size(), noun), list);
}

const Type& pick_type(Context& context, const std::string& name,
                      const std::vector<FoundType>& found) {
  if (found.size() == 1 && !context.options[option::kPick]) return *found.front().type;
  std::vector<std::string> descriptions;
  for (const FoundType& candidate : found) {
    descriptions.push_back(
        fmt::format("{}, {}", candidate.name, counted(candidate.type->size, "byte")));
    if (const SourceLine place = place_of(*candidate.type); !place.file.empty())
      descriptions.back() += fmt::format(", {}:{}", place.file, place.line);
  }
  return *found[pick_one(context, name, "different type", descriptions)].type;
}

std::vector<Variable> globals_in(Module& module, const NameQuery& query,
                                 std::optional<uint64_t> pc) {
  std::vector<Variable> found = module.variables().find_globals(query, module.file_address(pc));
  // Headers give each C++ unit constants with names such as `out`, which must hide none of the
  // user's.
  if (pc && !found.empty() && is_library_name(found.front().name))
    return globals_in(module, query, std::nullopt);
  return found;
}

FoundGlobals globals_named(Context& context, const NameQuery& query, Modules which) {
  FoundGlobals found;
  const std::optional<uint64_t> pc = context.host.pc();
  const auto look_in = [&](Module& module) {
    found = {&module, globals_in(module, query, pc)};
    return !found.variables.empty();
  };
  context.program.search(pc, look_in, which);
  return found;
}

// LLDB is not asked for the members of `this`: it would build the whole class, and complain of it.
bool has_local(Context& context, const std::string& name) {
  if (context.host.has_local(name)) return true;
  const std::optional<uint64_t> pc = context.host.is_debugger() ? context.host.pc() : std::nullopt;
  const Module* module = pc ? context.program.module_at(*pc) : nullptr;
  if (module == nullptr || !module->has_types()) return false;
  const Frame frame{.pc = *pc};
  const std::vector<Variable> selves =
      module->variables().locals({.frame = frame, .bias = *module->bias}, "this");
  return !selves.empty() && selves.front().leads_to_member(name);
}

Meaning meaning_of(Program& program, const NameQuery& query, std::optional<uint64_t> pc) {
  Meaning meaning = Meaning::kNothing;
  const auto look_in = [&](Module& module) {
    if (!module.variables().find_globals(query, module.file_address(pc)).empty()) {
      meaning = Meaning::kGlobal;
    } else if (!module.types().find_types(query, module.file_address(pc)).empty()) {
      meaning = Meaning::kType;
    }
    return meaning != Meaning::kNothing;
  };
  program.search(pc, look_in);
  return meaning;
}

void fail_unknown(Context& context, const NameQuery& query) {
  if (!context.has_only_native_types()) context.need_debug_info();
  fail<UnknownName>(
      "no {} {} '{}'.{}", query.is_tagged() || context.is_on_files() ? "type" : "variable or type",
      query.is_glob() ? "matches" : "is named", query.text(), advice_on_unknown(context, query));
}

}  // namespace padlens
