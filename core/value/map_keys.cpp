// Looks a key up in a standard map, with no help from the program's code.
//
// The map's own order or hash may be anything, so every element is compared. A missing key is an
// error.
#include <absl/strings/escaping.h>

#include "model/type_name.h"
#include "support/error.h"
#include "value/path_evaluator.h"
#include "value/stdlib/names.h"
#include "value/stdlib/strings.h"

namespace padlens {
namespace {

// No real key is longer.
constexpr uint64_t kLongestKey = 1 << 20;

std::optional<std::string> literal_in(std::string_view text, char quote) {
  std::string unescaped;
  const bool is_quoted = text.size() >= 2 && text.front() == quote && text.back() == quote;
  return is_quoted && absl::CUnescape(std::string(text.substr(1, text.size() - 2)), &unescaped)
             ? std::optional(unescaped)
             : std::nullopt;
}

std::string c_string_in(Memory& memory, uint64_t address) {
  const std::vector<uint8_t> bytes = memory.read_up_to(address, kSmallestPage);
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

}  // namespace

uint64_t PathEvaluator::number_for_key(const Type& key_type, const std::string& key) {
  if (const std::optional<std::string> letter = literal_in(key, '\'');
      letter && letter->size() == 1)
    return key_type.bare().is_signed ? static_cast<int8_t>(letter->front())
                                     : static_cast<uint8_t>(letter->front());
  if (is_one_of(key, "true", "false", "nullptr")) return static_cast<uint64_t>(key == "true");
  const std::vector<Enumerator>& enumerators = key_type.bare().enumerators;
  if (const auto named = std::ranges::find(enumerators, leaf_name(key), &Enumerator::name);
      named != enumerators.end())
    return named->value;
  if (key.starts_with('"'))
    fail("in '{}', the key is a string, but the map's keys are of type {}.", typed_,
         short_type_name(key_type.name));
  const Lvalue value = evaluate(key);
  if (!value.type->is_whole_number() && !value.type->is_pointer()) leave_to_debugger();
  return number_in(value);
}

std::string PathEvaluator::text_for_key(const std::string& key) {
  if (std::optional<std::string> literal = literal_in(key, '"')) return std::move(*literal);
  const Lvalue value = evaluate(key);
  const Type& type = value.type->bare();
  if (const std::optional<StringLayout> string = StringLayout::of(type); string && value.address) {
    if (std::optional<std::string> text = string->text_at(*value.address, memory_, kLongestKey))
      return std::move(*text);
    fail("in '{}', the text of '{}' cannot be read.", typed_, key);
  }
  if (type.kind == Kind::kArray && type.element->is(Kind::kCharacter) && value.address)
    return c_string_in(memory_, *value.address);
  if (type.pointee && type.pointee()->is(Kind::kCharacter))
    return c_string_in(memory_, number_in(value));
  fail("in '{}', the key is of type {}, but the map's keys are strings.", typed_,
       short_type_name(value.type->name));
}

Lvalue PathEvaluator::value_for_key(const Lvalue& map, const std::string& key) {
  const Elements elements = sound_elements(map, UINT64_MAX);
  const std::optional<Member> first = find_field(*elements.type, "first");
  const std::optional<Member> second = find_field(*elements.type, "second");
  if (!first || !second) leave_to_debugger();
  const Type& key_type = *first->type;
  std::function<bool(uint64_t address)> has_key;
  if (const std::optional<StringLayout> string = StringLayout::of(key_type)) {
    has_key = [&, string, wanted = text_for_key(key)](uint64_t address) {
      return string->text_at(address, memory_, wanted.size()) == wanted;
    };
  } else if ((key_type.is_whole_number() || key_type.is_pointer()) &&
             key_type.size <= sizeof(uint64_t)) {
    has_key = [&, wanted = number_for_key(key_type, key)](uint64_t address) {
      const __uint128_t bits =
          read_unsigned(memory_.bytes(address, key_type.size), memory_.target().order);
      return static_cast<uint64_t>(key_type.bare().is_signed ? sign_extended(bits, key_type.bits())
                                                             : bits) == wanted;
    };
  } else {
    fail(
        "in '{}', the map's keys are of type {}, and only integers, enums, pointers and "
        "std::strings can "
        "be looked up. Show the map itself for all its elements.",
        typed_, short_type_name(key_type.name));
  }
  for (const AddressRange element : elements.runs) {
    if (has_key(element.begin + first->offset.floor_bytes()))
      return {.type = &users_type(*second->type),
              .address = element.begin + second->offset.floor_bytes()};
  }
  fail("in '{}', the map has no key {} among its {}.", typed_, key,
       counted(elements.count, "element"));
}

}  // namespace padlens
