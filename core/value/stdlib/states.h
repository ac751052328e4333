// What libstdc++'s and libc++'s own members say about a value. A layout that is not recognised
// gives nothing, never a guess.
#pragma once

#include "value/object.h"
#include "value/stdlib/names.h"

namespace padlens {

struct StringState {
  const Type* character = nullptr;
  uint64_t length = 0;
  // Where the text is: inside the string, or at an address.
  std::optional<Bits> inline_text;
  uint64_t text_address = 0;
  BitRange spare;
};

// Room for one of several types, or for none: an optional or a variant.
struct ChoiceState {
  BitRange storage;
  std::optional<Part> active;
  uint64_t index = 0;
};

std::optional<StringState> string_state(Part string, const Object& object);
std::optional<ChoiceState> choice_state(Part choice, Content& content);

}  // namespace padlens
