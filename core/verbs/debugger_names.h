// What the names in a variable path stand for in a debugger.
//
// The debugger only finds the variable. The core takes the steps from there, so that `m[7]` and
// `*p` need none of the program's code, and mean the same in every interface.
#pragma once

#include "value/path_evaluator.h"
#include "verbs/lookup.h"

namespace padlens {

class DebuggerNames final : public Names {
 public:
  explicit DebuggerNames(Context& context) : context_(context) {}

  Lvalue variable(const std::string& name) override;
  Lvalue register_named(const std::string& name) override { return variable("$" + name); }
  std::optional<Lvalue> static_member(const Type& /*record*/,
                                      const std::string& /*name*/) override {
    return std::nullopt;
  }
  const Type* type_named(const std::string& name) override { return find_type(context_, name); }
  std::optional<Lvalue> other_expression(std::string_view text) override;

 private:
  Context& context_;
};

// A debugger's answer to `text`, with our type for it.
Lvalue lvalue_of(Context& context, const std::string& text, Value& value);

}  // namespace padlens
