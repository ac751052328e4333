// The text of a member's value, and what is wrong with it.
#pragma once

#include "value/flaw.h"
#include "value/stdlib/states.h"

namespace padlens {

struct Description {
  // Nothing if it is unavailable; empty for a record that has no summary.
  std::optional<std::string> text;
  // The first few elements or members in braces, which may be cut short at any comma.
  std::string contents;
  std::optional<ElementCount> elements;
  // The address that a pointer holds, or that of the first element of a container.
  std::optional<uint64_t> leads_to;
  uint64_t length = 0;  // How many bytes there are in use, if they are in one piece.
  bool is_pointer = false;
  std::optional<Place> points_to;
  Flaw flaw = Flaw::kNone;
  // A class of the standard library whose value could not be told.
  bool is_unrecognised = false;

  std::optional<std::string> whole_text() const;
};

class ValueText {
 public:
  explicit ValueText(const Object& object) : object_(object) {}

  // Nothing if it is unavailable; empty for a record that has no summary.
  std::optional<std::string> of(const Type& type, BitRange range) {
    return read(type, range, {}).whole_text();
  }
  // Of the last part of a trail that starts at the whole object. It also judges where pointers
  // lead, for which the heap may have to be read.
  Description describe(Trail trail);

 private:
  Description read(const Type& type, BitRange range, std::span<const PathStep> path);
  void judge(const Type& type, Description& description);
  // The same as `of`, but it notes whether the part has a flaw.
  std::optional<std::string> of_element(const Part& part);
  std::optional<std::string> of_wide_integer(const Type& type, BitRange range);
  std::optional<std::string> of_array(Part array);
  std::optional<std::string> of_member_pointer(Part pointer);
  Description of_pointer(const Type& pointer, uint64_t address);
  std::string c_string_at(uint64_t address, const Type& character);

  // These are in library_text.cpp. Each gives nothing if the members are not as expected.
  Description of_record(Part record, std::span<const PathStep> path);
  std::optional<Description> of_library_type(Part value);
  std::optional<Description> of_string(Part string);
  std::optional<Description> of_container(Part container);
  std::optional<Description> of_smart_pointer(Part pointer);
  std::optional<Description> of_choice(Part choice);
  Description of_variant(const Part& variant);
  std::optional<Description> of_time_point(Part time);
  std::optional<Description> of_rust_sequence(Part sequence);
  std::string element_text(const Type& type, uint64_t address, bool is_keyed);
  // Also for a record that has no summary: its first members.
  std::string brief(const Part& part);

  const Object& object_;
  // Both apply while one part is being described.
  bool judges_elements_ = false;
  bool has_bad_element_ = false;

  unsigned nesting_ = 0;  // Of containers and records, inside a text that lists their contents.
};

// "0x401000 <main+4>".
std::string address_text(uint64_t address, AddressSpace* space, uint64_t look_back = 0);
// No more bytes of a text are shown.
constexpr size_t kLongestString = 256;
// A literal for the characters up to the first zero, and "..." if there is none.
std::string wide_text(ByteView bytes, const Type& character);

}  // namespace padlens
