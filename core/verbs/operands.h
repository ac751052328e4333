// From what the user typed to the objects or types that are meant.
#pragma once

#include "output/json.h"
#include "verbs/context.h"

namespace padlens {

// A variable, a type or an expression. A pointer to a record gives the object it points to.
Object resolve(Context& context, const std::string& typed);

// In the shell, each operand is a name or a glob; in a debugger they are one expression.
std::vector<Object> resolve_operands(Context& context, const std::vector<std::string>& words);
// One report as it is; those of several operands or of a glob under "types".
std::string json_for_operands(Context& context, std::vector<Json> reports);
// Only of the types with this name; fails if it is ambiguous. Null if there is none.
const Type* find_type(Context& context, const std::string& name);

Object object_of_value(Context& context, Value value, const std::string& expression);
// A number, or an expression that is one or a pointer.
uint64_t resolve_address(Context& context, const std::string& text);
// Fails unless there is memory for an object at `address`, which `text` led to.
void need_readable(Context& context, const Type& type, uint64_t address, const std::string& text);
bool is_variable(Context& context, const std::string& name);
// Under --abi and --pack.
const Type& with_what_if(Context& context, const Type& type);

}  // namespace padlens
