// Finds the types and the globals that a name stands for, and says what to try if there are none.
#pragma once

#include "verbs/context.h"

namespace padlens {

std::vector<FoundType> types_named(Context& context, const NameQuery& query);
// Null if there is none. Fails if the name is ambiguous.
const Type* find_type(Context& context, const std::string& name);

// The index that --pick chooses among several things of one name. Without it, this fails with a
// list of them. `noun` says what they are.
size_t pick_one(Context& context, const std::string& name, std::string_view noun,
                const std::vector<std::string>& descriptions);
const Type& pick_type(Context& context, const std::string& name,
                      const std::vector<FoundType>& found);

struct FoundGlobals {
  Module* module = nullptr;
  std::vector<Variable> variables;
};

std::vector<Variable> globals_in(Module& module, const NameQuery& query,
                                 std::optional<uint64_t> pc);
// Those of the first module that has any.
FoundGlobals globals_named(Context& context, const NameQuery& query, Modules which = Modules::kAll);

// A local of the selected frame, or a member of its `this`.
bool has_local(Context& context, const std::string& name);

enum class Meaning : uint8_t { kNothing, kGlobal, kType };
// What the name is in the first module that knows it. Within one module, a global hides a type.
Meaning meaning_of(Program& program, const NameQuery& query, std::optional<uint64_t> pc);

[[noreturn]] void fail_unknown(Context& context, const NameQuery& query);

}  // namespace padlens
