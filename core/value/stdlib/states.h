// What libstdc++'s and libc++'s own members say about a value. A layout that is not recognised
// gives nothing, never a guess.
#pragma once

#include "value/object.h"

namespace padlens {

// A type at an offset in an object.
struct Part {
  const Type* type = nullptr;
  Bits offset;

  BitRange range() const { return {offset, type->bits()}; }
};

// The field at the end of a path such as "_M_dataplus._M_p"; of several paths, the first that
// exists.
std::optional<Member> field_at(const Type& type, std::initializer_list<std::string_view> paths);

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
bool has_library_rule(const Type& type);
// Whether its members are shown only on request.
bool is_library_internal(const Type& type);
// An atomic or a lock, which suffers from sharing a cache line with another.
bool is_synchroniser(const Type& type);

}  // namespace padlens
