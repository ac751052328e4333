#include "value/graph/lengths.h"

#include <absl/strings/ascii.h>

#include <ranges>

#include "model/parts.h"

namespace padlens {
namespace {

// Below this, any integer may have the right value by chance, so its name must say what it is.
constexpr uint64_t kTellingLength = 16;

bool is_named_like_length(const std::string& member) {
  const std::string name = absl::AsciiStrToLower(member);
  constexpr std::string_view kWords[] = {"len",  "size", "count", "cnt",   "num", "cap",
                                         "used", "max",  "nr",    "alloc", "lim"};
  return name.starts_with('n') ||
         std::ranges::any_of(kWords, [&](std::string_view word) { return name.contains(word); });
}

// The one with the most zeros at its end, in decimal or in binary.
uint64_t roundest(uint64_t least, uint64_t most) {
  for (uint64_t step = std::bit_floor(most), decimal = 1'000'000'000'000; step > 1; step /= 2) {
    for (; decimal >= step; decimal /= 10) {
      if (most / decimal * decimal >= least) return most / decimal * decimal;
    }
    if (round_up(least, step) <= most && least > kTellingLength) return round_up(least, step);
  }
  return least;
}

}  // namespace

const std::vector<Lengths::Integer>& Lengths::integers_of(const Shape* owner) {
  const auto [entry, is_new] = integers_.try_emplace(owner);
  std::vector<Integer>& integers = entry->second;
  if (!is_new) return integers;
  const auto add = [&](const Type& type, uint64_t place, const std::string& name) {
    if ((type.is(Kind::kInteger) || type.is(Kind::kCharacter)) && type.size <= 8)
      integers.push_back({place, type.size, is_named_like_length(name)});
  };
  if (owner == nullptr) {
    for (const Root& root : roots_) {
      if (root.address) add(*root.type, *root.address, root.name);
    }
    return integers;
  }
  walk_parts({owner->type}, [&](Trail trail) {
    const Part& part = trail.back();
    if (part.member != nullptr && !part.is_bit_field())
      add(*part.type, part.offset.floor_bytes(), part.member->name);
    return Selection{.element_count = 0};
  });
  return integers;
}

// Each with whether it is named like a length.
std::vector<std::pair<uint64_t, bool>> Lengths::numbers_near(const ArrayPlace& array) {
  constexpr uint64_t kNear = 64;
  const bool is_in_record = array.owner != nullptr && array.owner->is_record;
  // A plain pointer has no neighbours, unless it is a variable.
  if (!is_in_record && array.block.size() < kSmallestPage) return {};
  std::vector<std::pair<uint64_t, bool>> numbers;
  for (const Integer& integer : integers_of(is_in_record ? array.owner : nullptr)) {
    if (is_in_record && integer.place + kNear - array.member_offset > 2 * kNear) continue;
    const uint64_t address = (is_in_record ? array.owner_address : 0) + integer.place;
    numbers.emplace_back(memory_.number(address, integer.size),
                         integer.is_named_like_length && is_in_record);
  }
  std::ranges::sort(numbers);
  return numbers;
}

bool Lengths::is_zero(const ArrayPlace& array, uint64_t index) {
  const uint64_t size = array.element.size();
  return std::ranges::all_of(
      memory_.bytes(array.address + (index * size), std::min(size, kSmallestPage)),
      [](uint8_t byte) { return byte == 0; });
}

bool Lengths::is_plausible(const ArrayPlace& array, uint64_t index) {
  return fit_.is_plausible(array.element, array.address + (index * array.element.size()),
                           array.block);
}

// How many of the first `count` are plausible. Of a long array only a sample is tried, and there a
// few may fail.
uint64_t Lengths::plausible_count(const ArrayPlace& array, uint64_t count) {
  constexpr uint64_t kSample = 32;
  const uint64_t step = std::max<uint64_t>(count / kSample, 1);
  uint64_t good = 0;
  uint64_t failures = 0;
  for (uint64_t next = 0; next < count + step - 1; next += step) {
    const uint64_t index = std::min(next, count - 1);
    if (is_plausible(array, index)) {
      good = index + 1;
    } else if (++failures > (good >= kTellingLength ? kSample / 8 : 0)) {
      break;
    }
  }
  while (good < count && is_plausible(array, good)) ++good;
  return good;
}

ArrayLength Lengths::of(const ArrayPlace& array) {
  const Allocator& allocator = *array.block.allocator;
  const uint64_t size = array.element.size();
  const uint64_t offset = array.address - array.block.range.begin;
  if (size == 0 || offset > array.block.size()) return {};
  const auto fewest_for = [&](uint64_t request) {
    return request > offset ? (request - offset + size - 1) / size : 0;
  };
  const uint64_t most = (array.block.size() - offset) / size;
  const uint64_t least = fewest_for(allocator.smallest_request(array.block.size()));
  const uint64_t very_least = fewest_for(allocator.least_possible_request(array.block.size()));
  if (very_least > most) return {};
  if (array.element.is_plain() || most == 0) return {most};

  const std::vector<std::pair<uint64_t, bool>> numbers = numbers_near(array);
  const auto stated = std::ranges::find_if(numbers, [&](const auto& entry) {
    const auto [number, is_length] = entry;
    return number >= std::max<uint64_t>(very_least, 1) && number <= most &&
           (is_length || number >= kTellingLength);
  });
  ArrayLength length{
      stated != numbers.end() ? stated->first : roundest(std::min(least, most), most),
      stated != numbers.end()};
  // A pointer in the allocator's rounding may be stale. If it has a type, that is checked when it
  // is followed, and any other is left to the sweep.
  if (!array.element.is_record && !length.is_confirmed) {
    const Type& element = array.element.type->bare();
    length.count = element.pointee && element.pointee()->size == 0 ? very_least : most;
  }
  const uint64_t plausible = plausible_count(array, length.count);
  // A smaller length counts if the array ends there in zeros or in garbage.
  for (const auto& [number, is_length] : numbers) {
    if (!length.is_confirmed || !array.element.is_record) break;
    if (is_length && number != 0 && number < length.count && number <= plausible &&
        (plausible < length.count || (!is_zero(array, number - 1) &&
                                      std::ranges::all_of(
                                          std::views::iota(number, length.count),
                                          [&](uint64_t index) { return is_zero(array, index); }))))
      return {number, true};
  }
  // Garbage in most of it is more likely some other object.
  const bool is_array = length.is_confirmed || plausible >= std::min(very_least, kTellingLength);
  return {is_array ? plausible : 0, length.is_confirmed};
}

}  // namespace padlens
