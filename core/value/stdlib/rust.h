// What the members of Rust's String, Vec, str and slices say about a value.
#pragma once

#include "value/object.h"

namespace padlens {

struct RustSequence {
  uint64_t address = 0;
  uint64_t count = 0;
  bool is_text = false;
};

// Nothing for any other type, or if the members are not as expected.
std::optional<RustSequence> rust_sequence_in(Part value, Content& content);

}  // namespace padlens
