// What optimising compilers record of each call: its callee and its arguments. With that, a
// parameter can be recovered from the caller, and so can the frames that tail calls replaced.
#pragma once

#include "sources/dwarf/location.h"

namespace padlens {

// The entry for the call in `function` that returns to this address.
std::optional<Dwarf_Die> call_site_returning_to(Dwarf_Die& function, uint64_t return_address);
// With a context, the callee of an indirect call may be known too.
RecordedCall describe_call(Dwarf_Die& site, const ExpressionContext* caller);
std::optional<uint64_t> argument_at(Dwarf_Die& site, unsigned register_number,
                                    ExpressionContext caller);
std::vector<RecordedCall> tail_calls_in(Dwarf_Die& function);

// The name by which the symbol table knows a function.
std::string symbol_of(Dwarf_Die& function);
// Nothing for a declaration, or for the abstract entry of an inlined function.
std::optional<uint64_t> entry_point_of(Dwarf_Die& function);

}  // namespace padlens
