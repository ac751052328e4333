#include "value/value_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "value/dynamic_type.h"
#include "value/scalar_text.h"
#include "value/unused.h"

namespace padlens {
namespace {

constexpr uint64_t kListedElements = 16;

// In C these are typedefs of integers.
bool is_wide_character(const Type& type) {
  if (type.size != 2 && type.size != 4) return false;
  if (type.name == "wchar_t" || type.name == "char16_t" || type.name == "char32_t") return true;
  return type.kind == Kind::kAlias && is_wide_character(*type.element);
}

}  // namespace

std::string wide_text(ByteView bytes, const Type& character) {
  const std::string& name = character.name;
  std::string text = name.contains("char16_t") ? "u\"" : name.contains("char32_t") ? "U\"" : "L\"";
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

std::string address_text(uint64_t address, AddressSpace* space, uint64_t look_back) {
  const std::optional<NamedAddress> named =
      space != nullptr ? space->symbol_at(address - std::min(address, look_back)) : std::nullopt;
  if (!named) return fmt::format("{:#x}", address);
  return fmt::format(
      "{:#x} <{}{}>", address, named->symbol,
      named->offset + look_back != 0 ? fmt::format("+{}", named->offset + look_back) : "");
}

std::optional<std::string> Description::whole_text() const {
  if (!text || contents.empty()) return text;
  return text->empty() ? contents : *text + " " + contents;
}

Description ValueText::read(const Type& type, BitRange range, std::span<const PathStep> path) {
  const Type& bare = type.bare();
  if (!object_.content) return {};
  if (bare.kind == Kind::kOpaque) return {.text = ""};
  if (bare.kind == Kind::kRecord) return of_record({&type, range.offset}, path);
  if (bare.kind == Kind::kMemberPointer) return {.text = of_member_pointer({&bare, range.offset})};
  if (bare.kind == Kind::kArray) return {.text = of_array({&bare, range.offset})};
  if (bare.kind == Kind::kComplex) {
    const auto real = of(*bare.element, {range.offset, bare.element->bits()});
    const auto imaginary =
        of(*bare.element, {range.offset + bare.element->bits(), bare.element->bits()});
    return {.text = real && imaginary ? std::optional(fmt::format("{} + {}i", *real, *imaginary))
                                      : std::nullopt};
  }
  if (range.size >= bare.bits())
    range = bits_of_scalar(bare).possible_value().moved_by(range.offset);
  if (range.size > Bits(128)) return {.text = of_wide_integer(bare, range)};
  const std::optional<__uint128_t> bits = object_.content->number(range, bare.target->order);
  if (!bits) return {.is_pointer = bare.is_pointer()};
  // The signature in its top bits would make any address look wild.
  for (const Type* level = &type; level != &bare; level = level->element) {
    if (level->is_authenticated)
      return {.text = fmt::format("{:#x} (signed)", *bits), .is_pointer = true};
  }
  if (bare.is_pointer()) return of_pointer(bare, static_cast<uint64_t>(*bits));
  return {.text = scalar_text(bare, *bits, range.size)};
}

Description ValueText::describe(Trail trail) {
  const Part& part = trail.back();
  // Only a debugger's summary of a record needs the path.
  const bool needs_path = object_.summarise && part.type->as_record() != nullptr;
  judges_elements_ = object_.space != nullptr;
  has_bad_element_ = false;
  Description description =
      read(*part.type, part.range(), needs_path ? steps_of(trail) : std::vector<PathStep>());
  if (description.leads_to && object_.space != nullptr) judge(part.type->bare(), description);
  judges_elements_ = false;
  if (description.flaw == Flaw::kNone && has_bad_element_) description.flaw = Flaw::kBadElement;
  // Nothing says that a union's member is the active one, so it may hold anything.
  if (description.flaw != Flaw::kNone && is_in_union(trail)) description.flaw = Flaw::kNone;
  return description;
}

std::optional<std::string> ValueText::of_element(const Part& part) {
  Description description = read(*part.type, part.range(), {});
  if (description.leads_to && judges_elements_) judge(part.type->bare(), description);
  has_bad_element_ |= description.flaw != Flaw::kNone;
  return description.whole_text();
}

void ValueText::judge(const Type& type, Description& description) {
  AddressSpace& space = *object_.space;
  const uint64_t address = *description.leads_to;
  const std::optional<Place> place = space.verdict_on(address);
  if (description.is_pointer) description.points_to = place;
  if (description.flaw != Flaw::kNone || !space.process().is_readable()) return;
  if (place == Place::kFreed) {
    description.flaw = Flaw::kFreed;
    description.contents.clear();
  }
  if (place == Place::kUnmapped) description.flaw = Flaw::kUnmapped;
  if (type.is_vtable_pointer && place && !may_be_vtable(address, *place, space))
    description.flaw = Flaw::kNoVtable;
  if (description.length == 0) return;
  if (const auto block = space.block_at(address);
      block && description.length > block->end - address) {
    description.flaw = Flaw::kWildSize;
    description.text = fmt::format("size={}", description.elements.value_or(ElementCount()).count);
    description.contents.clear();
  }
}

// In hex, as its bits are.
std::optional<std::string> ValueText::of_wide_integer(const Type& type, BitRange range) {
  constexpr Bits kWord(64);
  if (range.size > Bits::of_bytes(kLongestString) || type.target->order != ByteOrder::kLittle)
    return "";
  std::string digits;
  for (Bits at = range.offset; at < range.end(); at += kWord) {
    const auto word =
        object_.content->number({at, std::min(kWord, range.end() - at)}, type.target->order);
    if (!word) return std::nullopt;
    digits.insert(0, fmt::format("{:016x}", *word));
  }
  return "0x" + digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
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

Description ValueText::of_pointer(const Type& pointer, uint64_t address) {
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
  return {.text = std::move(text), .leads_to = address, .is_pointer = true};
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
    if (const auto start = type.count == 0 ? object_.address_of(array.offset) : std::nullopt)
      return c_string_at(*start, *type.element);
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
    const std::optional<std::string> text = of_element({type.element, element.offset});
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

}  // namespace padlens
