#include "verbs/debugger_names.h"

#include "support/error.h"
#include "verbs/value_type.h"

namespace padlens {

Lvalue lvalue_of(Context& context, const std::string& text, Value& value) {
  const auto [type, optimised_out] = type_of_value(context, value, text);
  Block block{std::move(value.bytes), std::move(value.missing)};
  block.missing.resize(block.bytes.size(), value.may_hide_missing && !optimised_out ? 0xff : 0);
  for (const BitRange range : optimised_out.value_or(std::vector<BitRange>()))
    set_bits(block.missing, 0, range, type->target->order);
  return {type, value.address, std::move(block)};
}

Lvalue DebuggerNames::variable(const std::string& name) {
  if (!context_.host.has_local(name) && has_local(context_, name))
    return PathEvaluator(name, *this, context_.space().memory(), context_.arena)
        .evaluate("this->" + name);
  std::optional<Lvalue> value = other_expression(name);
  if (!value) fail<UnknownName>("the debugger knows no variable named '{}'.", name);
  return std::move(*value);
}

// Never with side effects: the debugger may yet get the whole expression, and would repeat them.
std::optional<Lvalue> DebuggerNames::other_expression(std::string_view text) {
  Value value;
  try {
    value = context_.host.evaluate(std::string(text), false);
  } catch (const Error&) {
    return std::nullopt;
  }
  return lvalue_of(context_, std::string(text), value);
}

}  // namespace padlens
