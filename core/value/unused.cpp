#include "value/unused.h"

#include <unordered_map>

#include "value/stdlib/strings.h"

namespace padlens {
namespace {

using KnownTypes = std::unordered_map<const Type*, bool>;

bool may_have_unused(const Type& type, KnownTypes& known) {
  const Type& bare = type.bare();
  if (bare.kind == Kind::kArray)
    return is_character_array(bare) || may_have_unused(*bare.element, known);
  if (!bare.record || bare.record->key == RecordKey::kUnion) return false;
  if (const auto verdict = known.find(&bare); verdict != known.end()) return verdict->second;
  const bool verdict = has_rule_for_unused(bare) ||
                       std::ranges::any_of(bare.record->members, [&](const Member& member) {
                         return !member.size.is_zero() && may_have_unused(*member.type, known);
                       });
  return known[&bare] = verdict;
}

class UnusedFinder {
 public:
  explicit UnusedFinder(const Object& object) : object_(object), content_(*object.content) {}

  void visit(const Part& whole) {
    walk_parts(whole, [&](Trail trail) {
      const Part& part = trail.back();
      const Type& type = part.type->bare();
      const bool runs_past_parent =
          trail.size() > 1 && part.member != nullptr && !part.member->is_base() &&
          part.member->offset + type.bits() > trail[trail.size() - 2].type->bare().bits();
      if (runs_past_parent || !may_have_unused(type, known_)) return Selection::none();
      if (is_character_array(type)) {
        if (const auto length = text_length(part, content_); length && *length < type.count)
          add(BitRange::between(part.element(*length + 1).offset, part.offset + type.bits()));
      } else if (has_rule_for_unused(type)) {
        visit_library({part.type, part.offset});
      } else {
        return Selection();
      }
      return Selection::none();
    });
  }

  std::vector<BitRange> take() {
    std::ranges::sort(ranges_, {}, &BitRange::offset);
    return std::move(ranges_);
  }

 private:
  void add(BitRange range) {
    if (!range.size.is_zero()) ranges_.push_back(range);
  }

  void visit_library(Part part) {
    if (const auto string = string_state(part, object_)) add(string->spare);
    const std::optional<ChoiceState> choice = choice_state(part, content_);
    if (!choice || choice->is_damaged || part.type->size > Content::kWindow) return;
    // What the active member does not own, its own holes too, unless that is padding anyway.
    const ByteOrder order = part.type->target->order;
    const uint64_t first = choice->storage.first_byte();
    const uint64_t count = choice->storage.bytes_touched();
    Masks whole = coverage_.masks(*part.type, first - part.offset.floor_bytes(), count);
    Mask unused(count, 0xff);
    if (choice->active) {
      const Mask holes = coverage_.masks(*choice->active->type).padding;
      const uint64_t at = choice->active->offset.floor_bytes() - first;
      if (at + holes.size() > count) return;
      std::ranges::copy(holes, unused.begin() + static_cast<ptrdiff_t>(at));
      visit(*choice->active);
    }
    Mask tag(count);
    set_bits(tag, first, choice->tag, order);
    for (size_t i = 0; i < count; ++i) unused[i] &= ~(whole.padding[i] | whole.unknown[i] | tag[i]);
    for (const BitRange run : runs_of(unused, first, order)) add(run);
  }

  const Object& object_;
  Content& content_;
  Coverage coverage_;
  KnownTypes known_;
  std::vector<BitRange> ranges_;
};

}  // namespace

bool is_character_array(const Type& type) {
  const Type& bare = type.bare();
  return bare.kind == Kind::kArray && !bare.is_vector && bare.element->is(Kind::kCharacter) &&
         bare.element->size == 1;
}

std::optional<uint64_t> text_length(Part array, Content& content) {
  const Slice all =
      content.slice(array.offset.floor_bytes(), std::min(array.type->size, Content::kWindow));
  const std::string_view chars = as_chars(all.bytes);
  const size_t length = std::min(chars.find('\0'), chars.size());
  const size_t with_end = std::min(length + 1, chars.size());
  if (chars.empty() || !Slice{all.bytes.first(with_end), all.missing.first(with_end)}.is_whole())
    return std::nullopt;
  if (length == chars.size() && length < array.type->size) return std::nullopt;
  if (length > 0) return is_text(chars.substr(0, length)) ? std::optional(length) : std::nullopt;
  // A leading NUL is an empty string only before old text or a fill; else the data is binary.
  const std::string_view rest = chars.substr(1);
  const bool is_fill =
      rest.size() > 2 &&
      rest.find_first_not_of(rest.back(), rest.find_first_not_of('\0')) == std::string_view::npos &&
      rest[rest.size() - 2] == rest.back();
  const std::string_view old_text = rest.substr(0, rest.find('\0'));
  return is_fill || rest.find_first_not_of('\0') == std::string_view::npos ||
                 (old_text.size() > 1 && is_text(old_text))
             ? std::optional<uint64_t>(0)
             : std::nullopt;
}

bool may_have_unused(const Type& type) {
  KnownTypes known;
  return may_have_unused(type, known);
}

std::vector<BitRange> unused_ranges(Part part, const Object& object) {
  if (!object.content) return {};
  UnusedFinder finder(object);
  finder.visit(part);
  return finder.take();
}

}  // namespace padlens
