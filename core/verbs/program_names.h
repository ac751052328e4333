// What the names in a variable path stand for, where no debugger looks them up.
//
// A name first means what it would in the source of the selected frame: a local, a member of
// `this`, or a global that is in scope there. A person who looks at a crash often means a local of
// some caller, so the other frames come next. Only then come the globals that source could not name
// so, such as another file's static ones and those of other namespaces, and last the system's
// libraries.
#pragma once

#include "target/snapshot.h"
#include "value/path_evaluator.h"
#include "verbs/lookup.h"

namespace padlens {

class ProgramNames final : public Names {
 public:
  explicit ProgramNames(Context& context) : context_(context), snapshot_(context.host.snapshot()) {}

  Lvalue variable(const std::string& name) override;
  Lvalue register_named(const std::string& name) override;
  std::optional<Lvalue> static_member(const Type& record, const std::string& name) override;
  const Type* type_named(const std::string& name) override { return find_type(context_, name); }

  // What the user should know of the values that were found.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  Lvalue local(const Scope& scope, const std::string& name);
  std::optional<Lvalue> global(const std::string& name, Modules which);
  bool may_be_known_to_debugger(const std::string& name);
  Variable one_of(std::vector<Variable> namesakes, const std::string& name);
  uint64_t address_in_use(const Variable& global, const Module& module);
  Lvalue thread_local_value(const Variable& variable, const Module& module,
                            const std::optional<Scope>& scope);

  Context& context_;
  Snapshot* snapshot_;
  // Set while a member of `this` is being read.
  std::optional<Scope> scope_of_this_;
  std::vector<std::string> notes_;
};

// A name that stands alone may be a type's. One that starts a path cannot.
enum class NameUse : uint8_t { kAlone, kInPath };
// The scope whose local a name stands for, if it means nothing in the selected frame.
std::optional<Scope> other_scope_of(Snapshot& snapshot, const std::string& name, NameUse use);
// "'reply' is a local of serve, in frame 3 of thread 1."
std::string describe_other_scope(Snapshot& snapshot, const Scope& scope, const std::string& name);

}  // namespace padlens
