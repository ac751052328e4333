#include "value/stdlib/states.h"

namespace padlens {
namespace {

std::optional<uint64_t> number_in(Part part, const std::optional<Member>& field, Content& content) {
  if (!field) return std::nullopt;
  const auto number =
      content.number({part.offset + field->offset, field->size}, part.type->target->order);
  return number ? std::optional(static_cast<uint64_t>(*number)) : std::nullopt;
}

std::optional<StringState> short_string(Part string, const Member& buffer, uint64_t length) {
  const Type* character = buffer.type->bare().element;
  if (character == nullptr || length >= buffer.type->bare().count) return std::nullopt;
  const Bits start = string.offset + buffer.offset;
  return StringState{
      character, length, start, 0,
      BitRange::between(start + character->bits() * (length + 1), start + buffer.size)};
}

std::optional<StringState> gnu_string(Part string, const Object& object) {
  const auto buffer = field_at(*string.type, {"_M_local_buf"});
  const auto capacity = field_at(*string.type, {"_M_allocated_capacity"});
  const auto text =
      number_in(string, field_at(*string.type, {"_M_dataplus._M_p"}), *object.content);
  const auto length =
      number_in(string, field_at(*string.type, {"_M_string_length"}), *object.content);
  // Only the address tells a short string from a long one.
  if (!buffer || !capacity || !text || !length || !object.address) return std::nullopt;
  if (*text == *object.address + (string.offset + buffer->offset).floor_bytes())
    return short_string(string, *buffer, *length);
  const auto room = number_in(string, capacity, *object.content);
  if (*text == 0 || !room || *length > *room || buffer->type->bare().element == nullptr)
    return std::nullopt;
  return StringState{buffer->type->bare().element, *length, std::nullopt, *text,
                     BitRange::between(string.offset + capacity->range().end(),
                                       string.offset + buffer->range().end())};
}

std::optional<StringState> llvm_string(Part string, const Object& object) {
  const auto rep = field_at(*string.type, {"__r_.__value_", "__rep_"});
  if (!rep) return std::nullopt;
  const Part inner{rep->type, string.offset + rep->offset};
  const auto number = [&](std::string_view path) {
    return number_in(inner, field_at(*inner.type, {path}), *object.content);
  };
  const auto buffer = field_at(*inner.type, {"__s.__data_"});
  const auto is_long = number("__s.__is_long_");
  if (!buffer || !is_long || buffer->type->bare().element == nullptr) return std::nullopt;
  const auto length = number(*is_long != 0 ? "__l.__size_" : "__s.__size_");
  const auto text = number("__l.__data_");
  if (!length || !text) return std::nullopt;
  if (*is_long == 0) return short_string(inner, *buffer, *length);
  return StringState{buffer->type->bare().element, *length, std::nullopt, *text, {}};
}

std::optional<ChoiceState> optional_state(Part choice, Content& content) {
  const auto value = field_at(*choice.type, {"_M_payload._M_payload._M_value", "__val_"});
  const auto engaged =
      number_in(choice, field_at(*choice.type, {"_M_payload._M_engaged", "__engaged_"}), content);
  if (!value || !engaged || *engaged > 1) return std::nullopt;
  const Part held{value->type, choice.offset + value->offset};
  return ChoiceState{held.range(), *engaged != 0 ? std::optional(held) : std::nullopt};
}

std::optional<ChoiceState> variant_state(Part choice, Content& content) {
  std::optional<Member> level = field_at(*choice.type, {"_M_u", "__impl_.__data", "__impl.__data"});
  const auto index_field =
      field_at(*choice.type, {"_M_index", "__impl_.__index", "__impl.__index"});
  const auto index = number_in(choice, index_field, content);
  if (!level || !index_field || !index) return std::nullopt;
  ChoiceState state{{choice.offset + level->offset, level->size}, std::nullopt, *index};
  const bool is_valueless =
      *index == UINT64_MAX >> (64 - std::clamp<uint64_t>(index_field->size.count(), 1, 64));
  if (is_valueless) return state;
  // The alternatives are a chain of unions, all at one offset.
  for (uint64_t i = 0; level && i < *index; ++i)
    level = field_at(*level->type, {"_M_rest", "__tail"});
  const auto held =
      level ? field_at(*level->type, {"_M_first._M_storage", "__head.__value"}) : std::nullopt;
  if (!held) return std::nullopt;
  state.active = Part{held->type, state.storage.offset + held->offset};
  return state;
}

}  // namespace

std::optional<StringState> string_state(Part string, const Object& object) {
  if (std_template(string.type->bare().name) != "std::basic_string") return std::nullopt;
  const std::optional<StringState> state = gnu_string(string, object);
  return state ? state : llvm_string(string, object);
}

std::optional<ChoiceState> choice_state(Part choice, Content& content) {
  const std::string name = std_template(choice.type->bare().name);
  if (name == "std::optional") return optional_state(choice, content);
  return name == "std::variant" ? variant_state(choice, content) : std::nullopt;
}

}  // namespace padlens
