#include "value/value_text.h"

#include <fmt/format.h>

#include "value/scalar_text.h"
#include "value/stdlib/containers.h"
#include "value/unused.h"

namespace padlens {
namespace {

constexpr size_t kLongestString = 256;
constexpr uint64_t kListedElements = 16;

// The one scalar of a wrapper such as std::atomic or std::unique_ptr.
std::optional<Part> only_scalar(const Part& wrapper) {
  std::vector<Part> scalars;
  bool is_plain = true;
  walk_parts(wrapper, [&](Trail trail) {
    const Part& part = trail.back();
    if (part.type->has_no_data() || scalars.size() > 1) return Selection::none();
    is_plain &= !part.is_bit_field() && part.range().size == part.type->bits();
    if (part.type->as_record() != nullptr) return Selection();
    scalars.push_back(part);
    return Selection::none();
  });
  return is_plain && scalars.size() == 1 ? std::optional(scalars.front()) : std::nullopt;
}

const Type* type_at(const Type& whole, std::span<const PathStep> path) {
  const Type* type = &whole.bare();
  for (const PathStep& step : path) {
    const auto* name = std::get_if<std::string>(&step);
    const Type* part =
        name != nullptr ? find_field(*type, *name).value_or(Member()).type : type->element;
    if (part == nullptr) return nullptr;
    type = &part->bare();
  }
  return type;
}

// In C these are typedefs of integers.
bool is_wide_character(const Type& type) {
  if (type.size != 2 && type.size != 4) return false;
  if (type.name == "wchar_t" || type.name == "char16_t" || type.name == "char32_t") return true;
  return type.kind == Kind::kAlias && is_wide_character(*type.element);
}

// A literal for the characters up to the first zero, and "..." if there is none.
std::string wide_text(ByteView bytes, const Type& character) {
  std::string text = "L\"";
  for (; bytes.size() >= character.size; bytes = bytes.subspan(character.size)) {
    const auto code =
        static_cast<uint32_t>(read_unsigned(bytes.first(character.size), character.target->order));
    if (code == 0) return text + '"';
    if (code >= 0x80) {
      text += code <= 0xffff ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    } else {
      const std::string plain = quoted_text(std::string(1, static_cast<char>(code)));
      text.append(plain, 1, plain.size() - 2);
    }
  }
  return text + "\"...";
}

}  // namespace

std::string address_text(uint64_t address, AddressSpace* space, uint64_t look_back) {
  const std::optional<NamedAddress> named =
      space != nullptr ? space->symbol_at(address - std::min(address, look_back)) : std::nullopt;
  if (!named) return fmt::format("{:#x}", address);
  return fmt::format(
      "{:#x} <{}{}>", address, named->symbol,
      named->offset + look_back != 0 ? fmt::format("+{}", named->offset + look_back) : "");
}

std::optional<std::string> ValueText::of(const Type& type, BitRange range,
                                         std::span<const PathStep> path) {
  const Type& bare = type.bare();
  if (!object_.content) return std::nullopt;
  if (bare.kind == Kind::kOpaque) return "";
  if (bare.kind == Kind::kRecord) return of_record({&type, range.offset}, path);
  if (bare.kind == Kind::kMemberPointer) return of_member_pointer({&bare, range.offset});
  if (bare.kind == Kind::kArray) return of_array({&bare, range.offset});
  if (bare.kind == Kind::kComplex) {
    const auto real = of(*bare.element, {range.offset, bare.element->bits()});
    const auto imaginary =
        of(*bare.element, {range.offset + bare.element->bits(), bare.element->bits()});
    return real && imaginary ? std::optional(fmt::format("{} + {}i", *real, *imaginary))
                             : std::nullopt;
  }
  range.size = std::min(range.size, Bits::of_bytes(value_bytes(bare)));
  if (range.size > Bits(128)) return "";
  const std::optional<__uint128_t> bits = object_.content->number(range, bare.target->order);
  if (!bits) return std::nullopt;
  return bare.is_pointer() ? of_pointer(bare, static_cast<uint64_t>(*bits))
                           : scalar_text(bare, *bits, range.size);
}

std::optional<std::string> ValueText::of(Trail trail) {
  const Part& part = trail.back();
  // Only a debugger's summary of a record needs the path.
  if (!object_.summarise || part.type->as_record() == nullptr) return of(*part.type, part.range());
  return of(*part.type, part.range(), steps_of(trail));
}

std::string ValueText::c_string_at(uint64_t address, const Type& character) {
  std::array<uint8_t, kLongestString> buffer{};
  const size_t count = object_.space != nullptr ? object_.space->memory().read(address, buffer) : 0;
  if (count == 0) return "";
  if (character.size > 1) return wide_text(ByteView(buffer).first(count), character);
  const std::string_view text = as_chars(ByteView(buffer).first(count));
  const size_t end = text.find('\0');
  return quoted_text(text.substr(0, end)) + (end == std::string_view::npos ? "..." : "");
}

std::string ValueText::of_pointer(const Type& pointer, uint64_t address) {
  // A vtable with no functions ends where its pointer points.
  std::string text = address_text(address, object_.space, pointer.is_vtable_pointer ? 1 : 0);
  // The name rules out most pointers without building what they point to.
  const bool may_be_text = address != 0 && pointer.kind == Kind::kPointer && pointer.pointee &&
                           pointer.name.find("char") != std::string::npos;
  const Type* character = may_be_text ? pointer.pointee() : nullptr;
  if (character != nullptr && (character->is(Kind::kCharacter) || is_wide_character(*character))) {
    if (const std::string string = c_string_at(address, *character); !string.empty())
      text += " " + string;
  }
  return text;
}

std::optional<std::string> ValueText::of_member_pointer(Part pointer) {
  const Target& target = *pointer.type->target;
  const Bits word = std::min(pointer.type->bits(), Bits::of_bytes(target.pointer_size));
  const auto first = object_.content->number({pointer.offset, word}, target.order);
  if (!first || word.is_zero()) return std::nullopt;
  const auto value = static_cast<uint64_t>(*first);
  if (!pointer.type->is_function) {
    return value == UINT64_MAX >> (64 - word.count()) ? "null" : fmt::format("offset {}", value);
  }
  return value == 0 ? "null" : address_text(value, object_.space);
}

std::optional<std::string> ValueText::of_array(Part array) {
  const Type& type = *array.type;
  Content& content = *object_.content;
  if (is_character_array(type)) {
    if (type.count == 0 && object_.address)
      return c_string_at(*object_.address + array.offset.floor_bytes(), *type.element);
    if (const auto length = text_length(array, content)) {
      return quoted_text(as_chars(content.slice(array.offset.floor_bytes(), *length).bytes));
    }
  }
  if (type.size == 0 || type.innermost().record) return "";
  if (is_wide_character(*type.element)) {
    const Slice start =
        content.slice(array.offset.floor_bytes(), std::min<uint64_t>(type.size, kLongestString));
    if (start.is_whole()) return wide_text(start.bytes, *type.element);
  }
  std::vector<std::string> items;
  bool any_available = false;
  constexpr uint64_t kLongestRun = 4096;
  uint64_t index = 0;
  for (size_t length = 0;
       index < type.count && items.size() < kListedElements && length < kLongestString;) {
    const BitRange element{array.offset + type.element->bits() * index, type.element->bits()};
    const std::optional<std::string> text = of(*type.element, element);
    any_available |= text.has_value();
    uint64_t run = content.count_repeats(element.first_byte(), type.element->size,
                                         std::min(type.count - index, kLongestRun));
    if (run < 4) run = 1;
    items.push_back(text.value_or("?") + (run > 1 ? fmt::format(" <{} times>", run) : ""));
    length += items.back().size();
    index += run;
    if (run == kLongestRun) break;
  }
  if (!any_available) return std::nullopt;
  return fmt::format("{{{}{}}}", fmt::join(items, ", "), index < type.count ? ", ..." : "");
}

std::optional<std::string> ValueText::of_string(const StringState& string) {
  if (string.character->size != 1) return counted(string.length, "character");
  if (string.inline_text)
    return quoted_text(
        as_chars(object_.content->slice(string.inline_text->floor_bytes(), string.length).bytes));
  std::vector<uint8_t> text(std::min<uint64_t>(string.length, kLongestString));
  if (object_.space == nullptr ||
      object_.space->memory().read(string.text_address, text) != text.size()) {
    return counted(string.length, "unavailable character");
  }
  return quoted_text(as_chars(text)) + (text.size() < string.length ? "..." : "");
}

std::optional<std::string> ValueText::of_record(Part record, std::span<const PathStep> path) {
  const uint64_t first = record.offset.floor_bytes();
  const uint64_t start = std::min({record.type->size, object_.type->size - first, uint64_t{4096}});
  const Slice bytes = object_.content->slice(first, start);
  if (start > 0 && start == record.type->size &&
      std::ranges::all_of(bytes.missing, [](uint8_t bits) { return bits == 0xff; }))
    return std::nullopt;
  if (!is_library_internal(*record.type) || !bytes.is_whole() ||
      record.range().end() > object_.type->bits())
    return "";
  // A base, or what an optional holds, has no path of its own.
  if (object_.summarise && object_.address &&
      type_at(*object_.type, path) == &record.type->bare()) {
    if (auto summary = object_.summarise(path, *object_.address + first)) return summary;
  }
  if (const auto string = string_state(record, object_)) return of_string(*string);
  if (const auto choice = choice_state(record, *object_.content)) {
    if (!choice->active) return "(empty)";
    const std::string held = of(*choice->active->type, choice->active->range()).value_or("");
    return held.empty() ? "(holds a value)" : held;
  }
  if (object_.address && object_.space != nullptr) {
    if (const auto count =
            element_count(*record.type, *object_.address + first, object_.space->memory()))
      return fmt::format("size={}", *count);
  }
  if (const auto pointer = pointer_inside(*record.type))
    return of(*pointer->type, {record.offset + pointer->offset, pointer->size});
  const std::optional<Part> scalar = only_scalar(record);
  return scalar ? of(*scalar->type, scalar->range()) : "";
}

}  // namespace padlens
