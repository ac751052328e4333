// From an expression to the object that it means. A debugger evaluates its own expressions. For any
// other host, the core follows the variable path, and both ways then end in the same steps.
#pragma once

#include "verbs/context.h"

namespace padlens {

// A pointer to a record gives the object that it points to, with its dynamic type.
Object object_of_expression(Context& context, const std::string& text);
// The same for a local that is a record, an array of them or a pointer to one. Nothing for any
// other. The label of a pointer's object starts with a star.
std::optional<Object> record_in_local(Context& context, const std::string& name);
// A number, or an expression that is one or a pointer.
uint64_t address_of_expression(Context& context, const std::string& text);

// Fails unless there is memory for an object at `address`, which `text` led to.
void need_readable(Context& context, const Type& type, uint64_t address, const std::string& text);
void need_complete(const Type& type, const std::string& text);
const Type& without_qualifiers(const Type& type);

}  // namespace padlens
