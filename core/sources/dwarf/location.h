// From a variable's entry in the debug info to its address, or to its content.
#pragma once

#include "sources/dwarf/expression.h"
#include "sources/variable_source.h"

namespace padlens {

// The expression that an attribute has for this address of code. Empty if it has none there.
DwarfExpression expression_at(Dwarf_Attribute* attribute, uint64_t pc);
// What DW_OP_fbreg counts from.
std::optional<uint64_t> frame_base_of(Dwarf_Die& function, const FrameContext& frame,
                                      const Target& target);
// Fills in where the variable is, as far as that is known. Its content needs its type to be set.
void locate(Dwarf_Die& die, ExpressionContext context, Variable& variable);

}  // namespace padlens
