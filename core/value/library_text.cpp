// The text of a class of the standard library. The core reads these itself, so it is the same in
// every interface. A debugger's summary is asked for only where the core does not know the class at
// all.
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ctime>
#include <map>
#include <ranges>

#include "value/stdlib/containers.h"
#include "value/stdlib/elements.h"
#include "value/stdlib/rust.h"
#include "value/stdlib/strings.h"
#include "value/value_text.h"

namespace padlens {
namespace {

// A text lists this many elements or members, and the contents of those to this depth.
constexpr size_t kListedContents = 4;
constexpr unsigned kDeepestContents = 2;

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

std::string in_braces(const std::vector<std::string>& items, bool has_more) {
  return fmt::format("{{{}{}}}", fmt::join(items, ", "),
                     !has_more       ? ""
                     : items.empty() ? "..."
                                     : ", ...");
}

std::string callable_text(const Callable& callable, AddressSpace* space) {
  if (callable.is_empty) return "(empty)";
  if (callable.function_address) return address_text(*callable.function_address, space);
  // The two compilers name a lambda in these ways.
  const size_t lambda = std::min(callable.type.find("{lambda"), callable.type.find("$_"));
  if (lambda == std::string::npos)
    return callable.type.empty() ? "(holds a callable)" : short_type_name(callable.type);
  const std::string scope =
      short_type_name(callable.type.substr(0, std::max<size_t>(lambda, 2) - 2));
  return scope.empty() ? "lambda" : "lambda in " + scope.substr(0, scope.find('('));
}

std::string lock_text(const LockState& lock) {
  if (lock.readers != 0) return "locked by " + counted(lock.readers, "reader");
  if (!lock.is_locked) return "unlocked";
  return lock.owner != 0 ? fmt::format("locked by thread {}", lock.owner) : "locked";
}

std::string unit_text(std::pair<uint64_t, uint64_t> period) {
  constexpr std::tuple<uint64_t, uint64_t, std::string_view> kUnits[] = {
      {1, 1'000'000'000, "ns"}, {1, 1'000'000, "us"}, {1, 1000, "ms"}, {1, 1, "s"},
      {60, 1, "min"},           {3600, 1, "h"},       {86400, 1, "d"}};
  for (const auto& [seconds, parts, unit] : kUnits) {
    if (period == std::pair(seconds, parts)) return std::string(unit);
  }
  return fmt::format(" * {}/{}s", period.first, period.second);
}

}  // namespace

Description ValueText::of_record(Part record, std::span<const PathStep> path) {
  const uint64_t first = record.offset.floor_bytes();
  const uint64_t start = std::min({record.type->size, object_.type->size - first, uint64_t{4096}});
  const Slice bytes = object_.content->slice(first, start);
  if (start > 0 && start == record.type->size &&
      std::ranges::all_of(bytes.missing, [](uint8_t bits) { return bits == 0xff; }))
    return {};
  if (record.type->has_variants() && record.range().end() <= object_.type->bits())
    return of_choice(record).value_or(Description());
  if (!is_library_internal(*record.type) || !bytes.is_whole() ||
      record.range().end() > object_.type->bits())
    return {.text = ""};
  if (std::optional<Description> known =
          is_builtin_rust_type(*record.type) ? of_rust_sequence(record) : of_library_type(record))
    return std::move(*known);
  if (library_kind(*record.type) != LibraryKind::kOther)
    return {.text = "(layout not recognised)", .is_unrecognised = true};
  if (is_library_plumbing(record.type->bare().name) && !pointer_inside(*record.type))
    return {.text = ""};
  // A base, or what an optional holds, has no path of its own.
  if (object_.summarise && object_.address &&
      type_at(*object_.type, path) == &record.type->bare()) {
    if (auto summary = object_.summarise(path, *object_.address + first))
      return {.text = std::move(summary)};
  }
  // An iterator may be stale and do no harm, so where it leads is not judged.
  if (const std::optional<Part> scalar = only_scalar(record))
    return {.text = of(*scalar->type, scalar->range())};
  return {.text = "",
          .is_unrecognised = !record.type->has_no_data() && record.type->as_record()->is_cxx()};
}

std::optional<Description> ValueText::of_library_type(Part value) {
  const auto described = [](std::string text) { return Description{.text = std::move(text)}; };
  switch (library_kind(*value.type)) {
    case LibraryKind::kString:
      return of_string(value);
    case LibraryKind::kSequence:
    case LibraryKind::kMap:
      return of_container(value);
    case LibraryKind::kSmartPointer:
      return of_smart_pointer(value);
    case LibraryKind::kChoice:
      return of_choice(value);
    case LibraryKind::kWrapper:
      return wrapped_part(value).transform([&](const Part& inner) {
        Description held = read(*inner.type, inner.range(), {});
        if (held.text == "") held.contents = brief(inner);
        return held;
      });
    case LibraryKind::kFunction:
      return callable_in(value, object_).transform([&](const Callable& callable) {
        return described(callable_text(callable, object_.space));
      });
    case LibraryKind::kLock:
      return lock_state(value, *object_.content).transform(lock_text).transform(described);
    case LibraryKind::kDuration: {
      const std::optional<Part> count = wrapped_part(value);
      const auto period = period_of(*value.type);
      return count && period ? std::optional(described(brief(*count) + unit_text(*period)))
                             : std::nullopt;
    }
    case LibraryKind::kTimePoint:
      return of_time_point(value);
    case LibraryKind::kOther:
      return std::nullopt;
  }
  std::unreachable();
}

std::optional<Description> ValueText::of_string(Part string) {
  const std::optional<StringLayout> layout = StringLayout::of(*string.type);
  if (!layout) return std::nullopt;
  const std::optional<StringState> state = layout->read(string, object_);
  if (!state) return Description();
  Description description{.elements = *state, .flaw = state->flaw};
  const uint64_t unit = state->type->size;
  const uint64_t shown = std::min<uint64_t>(state->count, kLongestString / unit);
  std::vector<uint8_t> bytes;
  if (state->inline_text) {
    bytes = object_.content->slice(state->inline_text->floor_bytes(), shown * unit).copy().bytes;
  } else if (state->flaw == Flaw::kNone && object_.space != nullptr) {
    bytes = object_.space->memory().read_up_to(state->text_address, shown * unit);
    // An empty view may point anywhere.
    if (state->capacity != 0) description.leads_to = state->text_address;
    description.length = std::min(state->count, UINT64_MAX / unit) * unit;
  }
  if (state->flaw != Flaw::kNone) {
    description.text = fmt::format("size={}", state->count);
  } else if (bytes.size() != shown * unit) {
    description.text = counted(state->count, "unavailable character");
  } else {
    if (unit > 1) bytes.resize(bytes.size() + unit);
    description.text = (unit > 1 ? wide_text(bytes, *state->type) : quoted_text(as_chars(bytes))) +
                       (shown < state->count ? "..." : "");
  }
  return description;
}

std::optional<Description> ValueText::of_container(Part container) {
  const std::optional<uint64_t> address = object_.address_of(container.offset);
  // Its links lead nowhere in bytes that come from no process.
  if (!address || object_.space == nullptr) return Description{.text = ""};
  Memory& memory = object_.space->memory();
  const std::optional<Elements> elements =
      read_elements(*container.type, *address, memory, kListedContents);
  if (!elements) return std::nullopt;
  Description description{.text = fmt::format("size={}", elements->count),
                          .elements = *elements,
                          .flaw = elements->flaw};
  if (elements->flaw != Flaw::kNone) return description;
  if (elements->spare.size() != 0) description.leads_to = elements->spare.begin;
  if (elements->runs.empty()) return description;
  description.leads_to = elements->runs.front().begin;
  description.length = elements->runs.front().size() + elements->spare.size();
  std::vector<std::string> items;
  for (uint64_t i = 0;
       nesting_ < kDeepestContents && i < std::min<uint64_t>(elements->count, kListedContents);
       ++i) {
    if (elements->are_bits) {
      items.push_back(elements->bit(i, memory)
                          .transform([](bool bit) { return fmt::to_string(bit); })
                          .value_or("?"));
    } else {
      items.push_back(element_text(*elements->type, elements->address_of(i).value_or(0),
                                   library_kind(*container.type) == LibraryKind::kMap));
    }
  }
  if (!items.empty()) description.contents = in_braces(items, items.size() < elements->count);
  return description;
}

std::string ValueText::element_text(const Type& type, uint64_t address, bool is_keyed) {
  NoProgress progress;
  const Object element = object_in_memory("", type, address, *object_.space, progress);
  ValueText inner(element);
  inner.nesting_ = nesting_ + 1;
  inner.judges_elements_ = judges_elements_;
  const std::optional<Member> key = is_keyed ? find_field(type, "first") : std::nullopt;
  const std::optional<Member> value = is_keyed ? find_field(type, "second") : std::nullopt;
  std::string text = !key || !value ? inner.brief({&type})
                                    : inner.brief({key->type, key->offset}) + ": " +
                                          inner.brief({value->type, value->offset});
  has_bad_element_ |= inner.has_bad_element_;
  return text;
}

std::string ValueText::brief(const Part& part) {
  std::string text = of_element(part).value_or("?");
  if (!text.empty()) return text;
  const Record* record = part.type->as_record();
  if (record == nullptr || record->is_union() || is_library_internal(*part.type) ||
      nesting_ >= kDeepestContents)
    return "{...}";
  std::vector<std::string> items;
  size_t count = 0;
  ++nesting_;
  for_each_part(part, {}, [&](const Part& member) {
    if (member.member->role == Role::kVtablePointer || member.type->has_no_data()) return;
    if (count++ < kListedContents) items.push_back(brief(member));
  });
  --nesting_;
  return in_braces(items, count > items.size());
}

std::optional<Description> ValueText::of_rust_sequence(Part sequence) {
  const std::optional<RustSequence> state = rust_sequence_in(sequence, *object_.content);
  if (!state) return std::nullopt;
  Description description{.text = fmt::format("size={}", state->count)};
  if (!state->is_text || object_.space == nullptr) return description;
  const uint64_t shown = std::min<uint64_t>(state->count, kLongestString);
  if (const std::vector<uint8_t> bytes = object_.space->memory().read_up_to(state->address, shown);
      bytes.size() == shown)
    description.text = quoted_text(as_chars(bytes)) + (shown < state->count ? "..." : "");
  return description;
}

std::optional<Description> ValueText::of_smart_pointer(Part pointer) {
  const std::optional<SmartPointerState> state = smart_pointer_state(pointer, object_);
  if (!state) return std::nullopt;
  if (state->address != 0 && !state->has_object()) return Description{.text = "(expired)"};
  Description description = of_pointer(state->pointer.type->bare(), state->address);
  if (state->address == 0) description.text = "nullptr";
  if (state->owners) *description.text += fmt::format(" ({})", counted(*state->owners, "owner"));
  return description;
}

// As Rust writes it: Quit, Some(7) or Move {x: 5, y: 6}.
Description ValueText::of_variant(const Part& variant) {
  const std::vector<Member>& members = variant.type->as_record()->members;
  const bool is_tuple = !members.empty() && members.front().name.starts_with("__");
  std::map<std::pair<size_t, std::string>, std::string> in_order;
  if (nesting_++ <= kDeepestContents) {
    for_each_part(variant, {}, [&](const Part& member) {
      const std::string& name = member.member->name;
      if (member.index < kListedContents || is_tuple)
        in_order[{is_tuple ? name.size() : member.index, name}] =
            (is_tuple ? "" : name + ": ") + brief(member);
    });
  }
  --nesting_;
  const auto items = std::ranges::to<std::vector>(std::views::values(in_order));
  if (is_tuple)
    return {.text = fmt::format("{}({}{})", variant.member->name, fmt::join(items, ", "),
                                items.empty() ? "..." : "")};
  return {.text = variant.member->name,
          .contents = members.empty() ? "" : in_braces(items, items.size() < members.size())};
}

std::optional<Description> ValueText::of_choice(Part choice) {
  return choice_state(choice, *object_.content).transform([&](const ChoiceState& state) {
    if (state.is_damaged) return Description{.text = "?", .flaw = Flaw::kBadState};
    if (!state.active) return Description{.text = "(empty)"};
    if (state.active->member != nullptr) return of_variant(*state.active);
    Description held = read(*state.active->type, state.active->range(), {});
    if (held.text == "")
      held = {.text = short_type_name(state.active->type->name), .contents = brief(*state.active)};
    return held;
  });
}

std::optional<Description> ValueText::of_time_point(Part time) {
  const std::optional<Part> duration = wrapped_part(time);
  const std::optional<Part> count = duration ? wrapped_part(*duration) : std::nullopt;
  const auto period = duration ? period_of(*duration->type) : std::nullopt;
  if (!count || !period) return std::nullopt;
  const std::optional<__uint128_t> bits =
      count->type->is(Kind::kInteger) && count->type->size <= 8
          ? object_.content->number(count->range(), time.type->target->order)
          : std::nullopt;
  const auto ticks = static_cast<int64_t>(sign_extended(bits.value_or(0), count->range().size));
  const __int128_t seconds = __int128_t{ticks} * period->first / period->second;
  constexpr int64_t kYear10000 = 253'402'300'800;
  if (!bits || !is_calendar_time(*time.type) || ticks < 0 || seconds >= kYear10000)
    return Description{.text = brief(*duration) + " since its epoch"};
  return Description{.text = fmt::format("{:%Y-%m-%d %H:%M:%S} UTC",
                                         fmt::gmtime(static_cast<std::time_t>(seconds)))};
}

}  // namespace padlens
