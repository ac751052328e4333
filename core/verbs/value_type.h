// From a debugger's value to its type in the model.
#pragma once

#include "verbs/context.h"

namespace padlens {

struct ValueType {
  const Type* type = nullptr;
  // Known only by the reader; LLDB gives zeros for these.
  std::optional<std::vector<BitRange>> optimised_out;
};

// The reader's type where it has the module, else the debugger's own. `expression` may be empty.
ValueType type_of_value(Context& context, const Value& value, std::string_view expression);

// The type of a variable-length array in one frame.
const Type& with_lengths(const Type& type, std::span<const uint64_t> lengths, TypeArena& arena);

}  // namespace padlens
