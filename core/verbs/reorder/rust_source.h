// A repr(C) struct as Rust source.
#pragma once

#include "abi/smallest_order.h"

namespace padlens {

std::string rust_source(const Reordering& reordering, bool names_holes);

}  // namespace padlens
