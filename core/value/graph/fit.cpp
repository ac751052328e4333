#include "value/graph/fit.h"

#include <cmath>

#include "model/parts.h"
#include "support/limits.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// The points, in rough bits of evidence.
constexpr float kRightObject = 10;  // A pointer leads to an object that is known to be of its type.
constexpr float kRightCode = 8;
constexpr float kSomeMemory = 3;
constexpr float kRightSize = 3;
constexpr float kSomeText = 2;
constexpr float kLikelyNumber = 1;
constexpr float kLikelyFloat = 2.5;
constexpr float kUnlikely = -1;
constexpr float kDangling = -3;
constexpr float kWrongValue = -6;
constexpr float kWrongPointer = -8;

// A large record is judged by its start, and a long array by its first elements.
constexpr size_t kMostChecks = 400;
constexpr uint64_t kCheckedElements = 8;

float text_points(uint64_t length) {
  return length == 0 ? 0 : kSomeText + static_cast<float>(std::min<uint64_t>(length, 8));
}

bool is_character(const Type& type) { return type.is_whole_number() && type.size == 1; }

float score_integer(uint64_t value, uint64_t size) {
  const unsigned unused = 64 - (8 * size);
  const int64_t number = static_cast<int64_t>(value << unused) >> unused;
  if (number == 0 || size < 4) return 0;
  if (number > -256 && number < (size == 8 ? 1 << 30 : 1 << 20)) return kLikelyNumber;
  // Two small numbers side by side are more likely than one such large one.
  if (size == 8 && (value & 0xffff0000ffff0000) == 0) return 2 * kUnlikely;
  return size == 8 && value >> 62 == 1 ? kUnlikely : 0;
}

float score_enum(uint64_t value, const Type& type) {
  const uint64_t mask = UINT64_MAX >> (64 - (8 * type.size));
  uint64_t all_flags = 0;
  for (const Enumerator& enumerator : type.enumerators) {
    if ((enumerator.value & mask) == value) return value != 0 ? kLikelyFloat : 0;
    all_flags |= enumerator.value;
  }
  return (value & ~all_flags) == 0 || type.enumerators.empty() ? 0 : kWrongValue;
}

}  // namespace

bool says_nothing(const Shape& pointee) {
  return pointee.size() == 0 || pointee.type->is(Kind::kOpaque) ||
         (pointee.is_plain() && pointee.type->as_record() != nullptr);
}

std::vector<Fit::Check>& Fit::checks_of(const Shape& shape) {
  if (checks_.size() <= shape.number) checks_.resize(shape.number + 1);
  std::optional<std::vector<Check>>& known = checks_[shape.number];
  if (known) return *known;
  using enum Check::Kind;
  std::vector<Check>& checks = known.emplace();
  // For each word that has data, how much a pointer there speaks against the type.
  std::map<uint64_t, float> penalties;
  const auto penalise = [&](BitRange range, float penalty) {
    const uint64_t end = std::min(range.end().ceil_bytes(), range.first_byte() + (8 * word_));
    for (uint64_t at = range.first_byte() / word_ * word_; at < end; at += word_)
      penalties[at] = std::max(penalties.try_emplace(at, penalty).first->second, penalty);
  };
  walk_parts({shape.type}, [&](Trail trail) {
    const Part& part = trail.back();
    const Type& type = part.type->bare();
    const uint64_t offset = part.offset.floor_bytes();
    if (checks.size() >= kMostChecks || is_choice(type)) return Selection::none();
    if (type.pointee || type.is_vtable_pointer) {
      const bool is_in_library = std::ranges::any_of(
          trail, [](const Part& outer) { return is_library_internal(*outer.type); });
      checks.push_back({type.is_vtable_pointer ? kVtablePointer
                        : is_in_union(trail)   ? kUnionPointer
                        : is_in_library        ? kLibraryPointer
                                               : kPointer,
                        offset, &type});
      penalise(part.range(), 0);
    } else if (type.kind == Kind::kArray && is_character(*type.element)) {
      if (type.size >= 4 && !is_in_union(trail)) checks.push_back({kCharacters, offset, &type});
      penalise(part.range(), 2 * kUnlikely);
    } else if (type.record || type.kind == Kind::kArray) {
      return Selection{.element_count = kCheckedElements};
    } else {
      const bool may_hold_address = type.size == word_ && type.kind == Kind::kInteger;
      penalise(part.range(), type.kind == Kind::kOpaque || part.type->name.contains("ptr") ? 0
                             : may_hold_address ? -4
                                                : kWrongValue);
      if (part.is_bit_field() || is_in_union(trail) || type.size > 8 || type.size == 0)
        return Selection::none();
      if (type.kind == Kind::kBool) checks.push_back({kBool, offset, &type});
      if (type.kind == Kind::kEnum) checks.push_back({kEnum, offset, &type});
      if (type.kind == Kind::kInteger) checks.push_back({kInteger, offset, &type});
      if (type.kind == Kind::kFloat && type.size >= 4) checks.push_back({kFloat, offset, &type});
    }
    return Selection::none();
  });
  for (const auto& [offset, penalty] : penalties) {
    if (penalty != 0 && offset + word_ <= shape.size())
      checks.push_back({.kind = kNoPointer, .offset = offset, .penalty = penalty});
  }
  std::ranges::stable_sort(checks, {},
                           [](const Check& check) { return std::pair(check.offset, check.kind); });
  const auto [first, last] = std::ranges::unique(checks, [](const Check& left, const Check& right) {
    return left.offset == right.offset && left.kind == right.kind && left.type == right.type;
  });
  checks.erase(first, last);
  return checks;
}

Place Fit::place_of(uint64_t pointer) {
  if (pointer < 16 * kSmallestPage || pointer >> 57 != 0) return Place::kUnmapped;
  // A core may leave out the constant parts of a module, which lie beside its others.
  constexpr unsigned kVicinityShift = 28;
  if (vicinities_.empty()) {
    for (const Region& region : memory_.regions()) {
      if (region.range.size() > limits::kValueBytes) continue;
      for (uint64_t part = (region.range.begin >> kVicinityShift) - 1;
           part != (region.range.end >> kVicinityShift) + 2; ++part)
        vicinities_.insert(part);
    }
  }
  if (!vicinities_.contains(pointer >> kVicinityShift)) return Place::kUnmapped;
  const auto [entry, is_new] = places_.try_emplace(pointer / kSmallestPage);
  if (is_new) entry->second = space_.place_of(pointer);
  return entry->second;
}

bool Fit::is_pointer(uint64_t word) {
  return blocks_.manages(word) ? blocks_.block_at(word).has_value()
                               : place_of(word) != Place::kUnmapped;
}

uint64_t Fit::text_length(AddressRange range) {
  constexpr uint64_t kLongestLook = 4096;
  const std::string_view all =
      as_chars(memory_.bytes(range.begin, std::min(range.size(), kLongestLook)));
  const std::string_view text = all.substr(0, all.find('\0'));
  const bool is_ascii =
      std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte < '\x7f'; });
  // The look may end inside a character.
  if (!is_ascii && !is_text(text.size() == kLongestLook ? text.substr(0, text.rfind(' ')) : text))
    return 0;
  return text.size() == kLongestLook ? range.size() - 1 : text.size();
}

Score Fit::of_text(uint64_t address, const HeapBlock& block) {
  constexpr uint64_t kLongEnough = 16;
  const uint64_t offset = address - block.range.begin;
  const uint64_t length = text_length({address, block.range.end});
  const bool fills_block =
      block.allocator->may_give(std::min(offset + length + 1, block.size()), block.size());
  if (length == 0 || (!fills_block && length < kLongEnough)) return {kWrongPointer, 0};
  // Addresses of 32 bits may be all letters, as in the links that malloc leaves in a block.
  const auto is_address = [&](uint64_t at) { return !memory_.bytes(memory_.word(at), 1).empty(); };
  if (word_ == 4 && length >= 8 && is_address(address) && is_address(address + word_))
    return {kWrongPointer, 0};
  // No record starts at an odd address, and a short text is also a small number.
  const float points = text_points(length) + (address % 4 != 0 ? kSomeMemory : 0) -
                       (address % 4 == 0 && length < 4 ? kSomeMemory : 0);
  return {points, points};
}

float Fit::score_untyped_pointer(uint64_t pointer, const Shape& target,
                                 const std::optional<HeapBlock>& block) {
  const bool is_inside = block && pointer != block->range.begin;
  if (says_nothing(target) && !is_inside) return kSomeMemory;
  constexpr uint64_t kGlance = 16;
  const uint64_t length = text_length(
      {pointer, block ? std::min(block->range.end, pointer + kGlance) : pointer + kGlance});
  if (length >= 2) return kSomeMemory + (says_nothing(target) ? 0 : kSomeText);
  const std::optional<Sighting> known = claims_.known_at(pointer, block);
  // What a freed block had of the allocator's links leads into the middle of others.
  if (is_inside) return known && !known->shape->is_plain() ? kSomeMemory - 1 : 0;
  const bool is_at_record = known && known->shape->is_record && known->address == pointer;
  return is_at_record && !shapes_.holds(*known->shape, 0, target) ? kDangling : kSomeMemory - 1;
}

float Fit::score_unknown_block(uint64_t pointer, const Shape& target, const HeapBlock& block,
                               unsigned depth) {
  if (target.size() > block.range.end - pointer) return kWrongPointer;
  const bool has_right_size =
      pointer == block.range.begin && block.allocator->may_give(target.size(), block.size());
  const float own = has_right_size ? kSomeMemory + (target.is_plain() ? 0 : kRightSize)
                    : pointer != block.range.begin ? kLikelyNumber
                    : target.tail != nullptr       ? kSomeMemory
                                                   : kSomeMemory - 1;
  if (depth == 0 || target.is_plain()) return own;
  const float inner = with_tail(target, pointer, block, depth - 1).total;
  return own + std::clamp(inner < 0 ? inner : inner / 2, kWrongPointer + kDangling, kRightObject);
}

float Fit::score_pointer(uint64_t pointer, const Shape& target, const Subject& subject) {
  const std::optional<HeapBlock> block = blocks_.block_at(pointer);
  const Place place = block                      ? Place::kHeap
                      : blocks_.manages(pointer) ? Place::kFreed
                                                 : place_of(pointer);
  if (target.type->is_function) return place == Place::kCode ? kRightCode : kWrongPointer;
  if (place == Place::kFreed || (!block && space_.whole_heap().is_bookkeeping(pointer)))
    return kDangling;
  if (place == Place::kUnmapped) {
    // A `void *` often holds a number, and any pointer may hold a mark such as -1.
    if (says_nothing(target))
      return pointer + UINT32_MAX < uint64_t{1} << 44 ? kUnlikely : kWrongValue;
    return pointer + 1 <= 2 ? kDangling + kUnlikely : kWrongPointer;
  }
  const bool is_untyped = says_nothing(target) || is_character(*target.type);
  const uint64_t into = pointer - subject.address;
  if (subject.block.range.contains(pointer) && subject.block.size() <= kSmallestPage) {
    if (is_untyped) return kSomeMemory + score_untyped_pointer(pointer, target, block);
    if (into < subject.shape.size())
      return shapes_.holds(subject.shape, into, target) ? kRightObject : kWrongValue;
  }
  if (is_untyped) return score_untyped_pointer(pointer, target, block);
  if (pointer % std::min<uint64_t>(target.type->align, word_) != 0) return kWrongValue;
  const std::optional<Sighting> known = claims_.known_at(pointer, block);
  if (known && !known->shape->is_plain()) {
    const uint64_t offset = (pointer - known->address) % known->shape->size();
    if (shapes_.holds(*known->shape, offset, target)) return kRightObject;
    // What is known may be only the header of what is expected.
    if (offset != 0 || !shapes_.holds(target, 0, *known->shape)) return kWrongPointer;
  } else if (known && block && !target.is_plain() && known->address == pointer) {
    return kDangling;
  }
  if (block) return score_unknown_block(pointer, target, *block, subject.depth);
  return place == Place::kCode && !target.is_plain() ? kUnlikely : kSomeMemory - 1;
}

float Fit::score_number(const Check& check, uint64_t address) {
  const uint64_t size = check.type->size;
  const auto value = memory_.number(address, size);
  if (value == 0 && check.kind != Check::Kind::kEnum) return 0;
  switch (check.kind) {
    case Check::Kind::kBool:
      return value == 1 ? kLikelyNumber : kWrongValue;
    case Check::Kind::kEnum:
      return score_enum(value, *check.type);
    case Check::Kind::kFloat: {
      const double magnitude =
          std::abs(size == 8 ? std::bit_cast<double>(value)
                             : std::bit_cast<float>(static_cast<uint32_t>(value)));
      if (std::isinf(magnitude)) return 0;
      return magnitude > 1e-12 && magnitude < 1e18 ? kLikelyFloat * size / 8 : kDangling;
    }
    default:
      return score_integer(value, size);
  }
}

const Shape& Fit::target_of(Check& check) {
  if (check.target == nullptr) check.target = &shapes_.of(element_type(*check.type->pointee()));
  return *check.target;
}

// The members that have a pointer at one offset. The more there are, the likelier that one fits by
// chance. Any number may be there, but a pointer to a known object must fit one of them.
float Fit::score_union(std::span<Check> members, uint64_t word, const Subject& subject) {
  if (!is_pointer(word)) return 0;
  float best = kWrongPointer;
  for (Check& member : members)
    best = std::max(best, score_pointer(word, target_of(member),
                                        {subject.shape, subject.address, subject.block, 0}));
  return best < 0
             ? best / 2
             : std::max(0.0F, (best - static_cast<float>(std::bit_width(members.size()) - 1)) / 2);
}

Score Fit::of(const Shape& shape, uint64_t address, const HeapBlock& block, unsigned depth) {
  using enum Check::Kind;
  const Subject subject{shape, address, block, depth};
  // Past this, the bytes may be the allocator's rounding, with pointers left from earlier use.
  const uint64_t surely_used = block.allocator != nullptr && address == block.range.begin
                                   ? block.allocator->least_possible_request(block.size())
                                   : 0;
  Score score;
  std::vector<Check>& checks = checks_of(shape);
  for (auto check = checks.begin(); check != checks.end(); ++check) {
    const uint64_t at = address + check->offset;
    if (check->kind == kCharacters) {
      const uint64_t length = text_length({at, at + check->type->size});
      if (length >= 4) score += {text_points(length) - kSomeText, kSomeText};
    } else if (check->kind > kNoPointer) {
      score.add(score_number(*check, at));
    } else if (const uint64_t word = memory_.word(at); check->kind == kVtablePointer) {
      score.add(!blocks_.manages(word) && is_pointer(word) ? kSomeMemory : 2 * kWrongPointer);
    } else if (word != 0 && check->kind == kNoPointer) {
      score.add(is_pointer(word) ? check->penalty : 0);
    } else if (word != 0) {
      float points = 0;
      if (check->kind == kUnionPointer) {
        const auto end = std::find_if(check, checks.end(), [&](const Check& next) {
          return next.kind != kUnionPointer || next.offset != check->offset;
        });
        points = score_union({check, end}, word, subject);
        check = end - 1;
      } else {
        points = score_pointer(word, target_of(*check), subject);
      }
      if (check->kind == kLibraryPointer && points < 0 &&
          (is_pointer(word) || is_pointer(word - 1)))
        points = 0;
      if (points > 0 && score.total <= 0 && surely_used >= 2 * word_ &&
          check->offset >= surely_used)
        points /= 4;
      score.add(points);
      score.structure += points;
    }
  }
  return score;
}

bool Fit::may_be_at(const Shape& shape, uint64_t address, Evidence evidence) {
  // A module's own objects are its variables, and only one that is an array of bytes has others in
  // it.
  const Place place = blocks_.manages(address) ? Place::kHeap : place_of(address);
  if ((place == Place::kCode || place == Place::kGlobal) &&
      !claims_.known_at(address, std::nullopt))
    return false;
  const float total = of(shape, address, {.range = {address, address + shape.size()}}, 0).total;
  // A real object may have a pointer that was never set.
  return total > (evidence == Evidence::kProved ? 2 * kWrongPointer : kWrongValue);
}

Score Fit::with_tail(const Shape& shape, uint64_t address, const HeapBlock& block, unsigned depth) {
  Score score = of(shape, address, block, depth);
  const uint64_t start = address + shape.tail_offset;
  if (shape.tail == nullptr || start >= block.range.end) return score;
  if (is_character(*shape.tail->type)) {
    // With the older idiom, the text starts in the record's own element.
    const bool starts_inside = shape.tail_offset <= shape.size() &&
                               shape.type->as_record()->members.back().size == Bits(8);
    const Score text = of_text(start - (starts_inside ? 1 : 0), block);
    if (text.total > 0) score += {text.total - kSomeMemory, kSomeText};
    return score;
  }
  // Only these elements must have been asked for. The rest may be the allocator's rounding.
  const uint64_t surely_asked = block.allocator->smallest_request(block.size());
  const uint64_t size = shape.tail->size();
  Score tail;
  for (uint64_t i = 0, at = start; i < kCheckedElements && size <= block.range.end - at;
       ++i, at += size) {
    const Score element = of(*shape.tail, at, block, 0);
    if (element.total < 0 && at - block.range.begin >= surely_asked) break;
    tail += element;
  }
  // Many records end in the same kind of array, so its length must not outweigh the record.
  tail.total = std::min(tail.total, -kWrongValue);
  tail.structure = std::min(tail.structure, -kWrongValue);
  return score += tail;
}

uint64_t Fit::pattern_of(AddressRange object) {
  uint64_t pattern = 0;
  for (uint64_t i = 0, at = object.begin; i < 16 && at + word_ <= object.end; ++i, at += word_) {
    const uint64_t word = memory_.word(at);
    pattern = (pattern * 4) + (word == 0 ? 0 : is_pointer(word) ? 1 : 2);
  }
  return pattern;
}

}  // namespace padlens
