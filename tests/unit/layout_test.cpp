#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "abi/smallest_order.h"
#include "abi/targets.h"
#include "made_up.h"
#include "model/coverage.h"
#include "protocol.h"

namespace padlens {
namespace {

struct Field {
  unsigned size;
  unsigned width;  // Zero unless it is a bit-field.
};

const Type* record_of(const std::vector<Field>& fields, MadeUpTypes& types) {
  std::vector<Member> members;
  for (const Field& field : fields) {
    const Type* integer = types.integer(field.size);
    members.push_back(field.width != 0 ? MadeUpTypes::bit_field("m", integer, field.width)
                                       : MadeUpTypes::field("m", integer));
  }
  return types.record("T", std::move(members));
}

std::vector<Field> any_fields(int most) {
  std::vector<Field> fields(*rc::gen::inRange(1, most + 1));
  for (Field& field : fields) {
    field.size = *rc::gen::element(1, 2, 4, 8);
    field.width = *rc::gen::arbitrary<bool>() ? *rc::gen::inRange(1U, field.size * 8) : 0;
  }
  return fields;
}

const Target& any_target() {
  return compared_targets()[*rc::gen::inRange<size_t>(0, compared_targets().size())];
}

TEST(Engine, AgreesWithTheCompilerOfThisTest) {
  struct Sample {
    int8_t a;
    int32_t b : 20;
    int32_t c : 20;
    int64_t d;
    int16_t e;
  };
  MadeUpTypes types(target_named("x86_64"));
  const Type& type = *record_of({{1, 0}, {4, 20}, {4, 20}, {8, 0}, {2, 0}}, types);
  EXPECT_EQ(type.size, sizeof(Sample));
  EXPECT_EQ(type.align, alignof(Sample));
  EXPECT_EQ(type.record->members[3].offset, Bits::of_bytes(offsetof(Sample, d)));
}

RC_GTEST_PROP(Coverage, MembersAndPaddingShareOutEveryBit, ()) {
  MadeUpTypes types(any_target());
  const Type& type = *record_of(any_fields(12), types);
  Mask mask = Coverage().masks(type).padding;
  Bits owned;
  RC_ASSERT(count_bits(mask) == type.padding_bits);
  for (const Member& member : type.record->members) {
    set_bits(mask, 0, member.range(), type.target->order);
    owned += member.size;
  }
  RC_ASSERT(count_bits(mask) == type.bits());
  RC_ASSERT(owned + type.padding_bits == type.bits());
}

RC_GTEST_PROP(Coverage, AWindowOfAHugeArrayRepeatsItsElement, ()) {
  MadeUpTypes types(any_target());
  const Type& element = *record_of(any_fields(5), types);
  const Mask one = Coverage().masks(element).padding;
  const auto first = *rc::gen::inRange<uint64_t>(0, uint64_t{1} << 39);
  const Mask window =
      Coverage().masks(*types.arena.array_of(element, uint64_t{1} << 40), first, 60'000).padding;
  bool repeats = true;
  for (size_t i = 0; i < window.size(); ++i) repeats &= window[i] == one[(first + i) % one.size()];
  RC_ASSERT(repeats);
}

RC_GTEST_PROP(Reorder, NoOrderIsSmallerOnAnyTarget, ()) {
  MadeUpTypes types(any_target());
  const std::vector<Field> fields = any_fields(5);
  std::vector<size_t> order(fields.size());
  std::iota(order.begin(), order.end(), 0);
  uint64_t smallest = UINT64_MAX;
  do {
    std::vector<Field> arranged;
    arranged.reserve(order.size());
    for (const size_t index : order) arranged.push_back(fields[index]);
    smallest = std::min(smallest, record_of(arranged, types)->size);
  } while (std::ranges::next_permutation(order).found);
  RC_ASSERT(reorder(*record_of(fields, types), {}).size == smallest);
  RC_ASSERT(best_size(*record_of(fields, types)).value() == smallest);
}

// Only then do three bytes tell their place in the table.
TEST(Poison, TheRecurrenceVisitsEveryStateButZero) {
  std::array<unsigned, 3> digits = {0, 0, 1};
  size_t period = 0;
  do {
    digits = {digits[1], digits[2], protocol::next_digit(digits[0], digits[1])};
    ++period;
  } while (digits != std::array<unsigned, 3>{0, 0, 1});
  EXPECT_EQ(period, protocol::kTableSize);
}

}  // namespace
}  // namespace padlens
