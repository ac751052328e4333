// From an expression to the object that it means. The core follows a variable path itself, from a
// variable that a debugger or the debug info has located. Any other expression is the debugger's to
// evaluate.
#pragma once

#include "verbs/context.h"

namespace padlens {

// A smart pointer, or a pointer to a record, gives the object that it points to, with its dynamic
// type.
Object object_of_expression(Context& context, const std::string& text);
// The same step, from a value that has been evaluated.
Object object_meant_by(Context& context, Object value);
// The value of a local. Nothing unless it is a record, an array of them or a pointer.
std::optional<Object> record_or_pointer_named(Context& context, const std::string& local);
// A number, or an expression that is one or a pointer.
uint64_t address_of_expression(Context& context, const std::string& text);

// Fails unless there is memory for an object at `address`, which `text` led to.
void need_readable(Context& context, const Type& type, uint64_t address, const std::string& text);
void need_complete(const Type& type, const std::string& text);
const Type& without_qualifiers(const Type& type);

}  // namespace padlens
