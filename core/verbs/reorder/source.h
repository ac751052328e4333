// Records as C or C++ source.
#pragma once

#include "abi/smallest_order.h"
#include "target/program.h"

namespace padlens {

// `program` tells a class around the record from a namespace.
std::string reordered_source(const Reordering& reordering, Program& program);
// The record as it is, with each hole as a named member.
std::string explicit_source(const Type& record, Program& program);

}  // namespace padlens
