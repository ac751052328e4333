#include "value/stdlib/strings.h"

#include "value/stdlib/containers.h"
#include "value/stdlib/states.h"

namespace padlens {

std::optional<StringLayout> StringLayout::of(const Type& type) {
  if (library_kind(type) != LibraryKind::kString) return std::nullopt;
  StringLayout layout;
  layout.string_ = &type;
  if (const std::optional<Member> union_of_both = field_at(type, {"__r_.__value_", "__rep_"})) {
    const auto field = [&](std::string_view path) {
      std::optional<Member> found = field_at(*union_of_both->type, {path});
      if (found) found->offset += union_of_both->offset;
      return found;
    };
    layout.text_ = field("__l.__data_");
    layout.length_ = field("__l.__size_");
    layout.capacity_ = field("__l.__cap_");
    layout.buffer_ = field("__s.__data_");
    layout.short_length_ = field("__s.__size_");
    layout.is_long_ = field("__s.__is_long_");
    layout.family_ = layout.is_long_ ? Family::kLlvm : Family::kLlvmOld;
    // The older one marks a long string by the lowest bit of its first byte, in the usual layout
    // only.
    const bool is_usual = layout.capacity_ && layout.capacity_->offset.is_zero() &&
                          type.target->order == ByteOrder::kLittle;
    if (!layout.length_ || !layout.capacity_ || !layout.buffer_ || !layout.short_length_ ||
        (!layout.is_long_ && !is_usual))
      return std::nullopt;
  } else if ((layout.text_ = field_at(type, {"_M_dataplus._M_p"}))) {
    layout.length_ = field_at(type, {"_M_string_length"});
    layout.capacity_ = field_at(type, {"_M_allocated_capacity"});
    layout.buffer_ = field_at(type, {"_M_local_buf"});
    layout.family_ =
        layout.length_ && layout.capacity_ && layout.buffer_ ? Family::kGnu : Family::kGnuShared;
    if (layout.family_ == Family::kGnuShared && type.size != type.target->pointer_size)
      return std::nullopt;
  } else {
    layout.text_ = field_at(type, {"_M_str", "__data_", "__data"});
    layout.length_ = field_at(type, {"_M_len", "__size_", "__size"});
    if (!layout.length_) return std::nullopt;
  }
  layout.character_ = pointee_of(layout.text_);
  if (layout.character_ == nullptr || layout.character_->size == 0) return std::nullopt;
  return layout;
}

StringState StringLayout::short_text(Part string, uint64_t length) const {
  const uint64_t room = buffer_->type->size / character_->size;
  StringState state{{character_, length, std::max<uint64_t>(room, 1) - 1}};
  if (length >= room) {
    state.flaw = Flaw::kWildSize;
    return state;
  }
  state.inline_text = string.offset + buffer_->offset;
  state.spare = BitRange::between(*state.inline_text + character_->bits() * (length + 1),
                                  *state.inline_text + buffer_->size);
  return state;
}

StringState StringLayout::long_text(uint64_t address, uint64_t length, uint64_t capacity) const {
  StringState state{{character_, length, capacity}};
  state.text_address = address;
  if (address == 0 && (length != 0 || family_ != Family::kView)) state.flaw = Flaw::kUnmapped;
  if (length > capacity) state.flaw = Flaw::kWildSize;
  return state;
}

std::optional<StringState> StringLayout::read(Part string, Content& content,
                                              std::optional<uint64_t> address,
                                              Memory* memory) const {
  const auto number = [&](const std::optional<Member>& field) {
    return number_in(string, field, content);
  };
  const std::optional<uint64_t> text = number(text_);
  const std::optional<uint64_t> length = number(length_);
  const std::optional<uint64_t> capacity = number(capacity_);
  if (!text || (length_ && !length) || (capacity_ && !capacity)) return std::nullopt;
  if (family_ == Family::kView) return long_text(*text, *length, *length);
  if (family_ == Family::kGnuShared) {
    // Its length, its capacity and a count of owners stand before the text.
    if (memory == nullptr) return std::nullopt;
    const uint64_t word = memory->word_size();
    return long_text(*text, memory->word(*text - (3 * word)), memory->word(*text - (2 * word)));
  }
  if (family_ == Family::kGnu) {
    // Only the address tells a short string from a long one.
    if (!address) return std::nullopt;
    if (*text == *address + buffer_->offset.floor_bytes()) return short_text(string, *length);
    StringState state = long_text(*text, *length, *capacity);
    if (state.flaw == Flaw::kNone)
      state.spare = BitRange::between(string.offset + capacity_->range().end(),
                                      string.offset + buffer_->range().end());
    return state;
  }
  const std::optional<uint64_t> short_length = number(short_length_);
  const std::optional<uint64_t> is_long =
      is_long_ ? number(is_long_) : short_length.transform([](uint64_t byte) { return byte & 1; });
  if (!short_length || !is_long) return std::nullopt;
  if (*is_long == 0) return short_text(string, is_long_ ? *short_length : *short_length >> 1);
  // Where the flag takes the lowest bit of the capacity, the other bits hold half of it.
  const bool is_halved =
      is_long_ && is_long_->offset.is_zero() == (string.type->target->order == ByteOrder::kLittle);
  return long_text(*text, *length,
                   (is_halved  ? *capacity * 2
                    : is_long_ ? *capacity
                               : *capacity - 1) -
                       1);
}

std::optional<StringState> StringLayout::read(Part string, const Object& object) const {
  return read(string, *object.content, object.address_of(string.offset),
              object.space != nullptr ? &object.space->memory() : nullptr);
}

std::optional<std::string> StringLayout::text_at(uint64_t address, Memory& memory,
                                                 uint64_t longest) const {
  const ByteView bytes = memory.bytes(address, string_->size);
  if (bytes.empty()) return std::nullopt;
  Content content({{bytes.begin(), bytes.end()}});
  const std::optional<StringState> state = read({string_}, content, address, &memory);
  if (!state || state->flaw != Flaw::kNone || state->count > longest / character_->size)
    return std::nullopt;
  const uint64_t size = state->count * character_->size;
  const ByteView text = memory.bytes(
      state->inline_text ? address + state->inline_text->floor_bytes() : state->text_address, size);
  return text.size() == size ? std::optional<std::string>(as_chars(text)) : std::nullopt;
}

AddressRange StringLayout::outside_text(uint64_t address, Memory& memory) const {
  uint64_t text = 0;
  uint64_t length = 0;
  if (family_ == Family::kGnu) {
    // A heap has millions of these, so this one is read with no copy.
    text = memory.word(address + text_->offset.floor_bytes());
    length = memory.word(address + length_->offset.floor_bytes());
    if (text == address + buffer_->offset.floor_bytes()) text = 0;
  } else if (const ByteView bytes = memory.bytes(address, string_->size); !bytes.empty()) {
    Content content({{bytes.begin(), bytes.end()}});
    const StringState state = read({string_}, content, address, &memory).value_or(StringState());
    text = state.flaw == Flaw::kNone ? state.text_address : 0;
    length = state.count;
  }
  return {text, text + ((length + 1) * character_->size)};
}

std::optional<StringState> string_state(Part string, const Object& object) {
  return StringLayout::of(*string.type).and_then([&](const StringLayout& layout) {
    return layout.read(string, object);
  });
}

}  // namespace padlens
