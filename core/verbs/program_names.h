// What the names in a variable path stand for, where no debugger looks them up.
//
// A name is sought as in source: among the locals of the selected frame, the members of `this`, and
// the globals of the program's own modules. A person who looks at a crash often means a local of
// some caller, so the other frames come next. The system's libraries come last, as their debug info
// is large and has many short names.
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
  std::optional<Lvalue> local(const Scope& scope, const std::string& name);
  std::optional<Lvalue> global(const std::string& name, Modules which);
  Variable one_of(std::vector<Variable> namesakes, const std::string& name);
  uint64_t address_in_use(const Variable& global, const Module& module);
  Lvalue thread_local_value(const Variable& variable, const Module& module,
                            const std::optional<Scope>& scope);
  const Type& with_lengths(const Type& type, std::span<const uint64_t> lengths);

  Context& context_;
  Snapshot* snapshot_;
  std::vector<std::string> notes_;
};

// The scope whose local a name stands for, if it means nothing in the selected frame.
std::optional<Scope> other_scope_of(Snapshot& snapshot, const std::string& name);
// "'reply' is a local of serve, in frame 3 of thread 1."
std::string describe_other_scope(Snapshot& snapshot, const Scope& scope, const std::string& name);

}  // namespace padlens
