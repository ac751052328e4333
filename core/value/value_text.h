// The text of a member's value.
#pragma once

#include "value/stdlib/states.h"

namespace padlens {

class ValueText {
 public:
  explicit ValueText(const Object& object) : object_(object) {}

  // Nothing if it is unavailable; empty for a record that has no summary. `path` leads to it.
  std::optional<std::string> of(const Type& type, BitRange range,
                                std::span<const PathStep> path = {});

  // The same for the last part of a trail that starts at the whole object.
  std::optional<std::string> of(Trail trail);

 private:
  std::optional<std::string> of_array(Part array);
  std::optional<std::string> of_record(Part record, std::span<const PathStep> path);
  std::optional<std::string> of_string(const StringState& string);
  std::optional<std::string> of_member_pointer(Part pointer);
  std::string of_pointer(const Type& pointer, uint64_t address);
  std::string c_string_at(uint64_t address, const Type& character);

  const Object& object_;
};

// "0x401000 <main+4>".
std::string address_text(uint64_t address, AddressSpace* space, uint64_t look_back = 0);

}  // namespace padlens
