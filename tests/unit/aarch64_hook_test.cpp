// AArch64's survey, on any host. The words are what an assembler makes of the comments beside them.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "target/arch/aarch64/frame_survey.h"

namespace padlens::aarch64 {
namespace {

constexpr uint32_t kSaveFrame = 0xa9bd7bfd;         // stp x29, x30, [sp, #-48]!
constexpr uint32_t kSetFramePointer = 0x910003fd;   // mov x29, sp
constexpr uint32_t kCopyStackPointer = 0x910003e9;  // mov x9, sp
constexpr uint32_t kLowerCopy = 0xcb080129;         // sub x9, x9, x8
constexpr uint32_t kSetStackPointer = 0x9100013f;   // mov sp, x9

FrameSurvey survey_of(const std::vector<uint32_t>& words) {
  const ByteView bytes(reinterpret_cast<const uint8_t*>(words.data()), 4 * words.size());
  return survey_function({.main = {.address = 0x1000, .bytes = bytes},
                          .frame_rule_at = [](uint64_t) { return FrameRule{kFramePointer, 48}; }});
}

TEST(Aarch64Hooks, WhatAPushHasWrittenIsSpared) {
  const FrameSurvey survey = survey_of({kSaveFrame, 0xd14007ff});  // sub sp, sp, #4096
  ASSERT_EQ(survey.allocations.size(), 2U);
  const auto& push = std::get<FixedAllocation>(survey.allocations[0].extent);
  EXPECT_EQ(std::tuple(push.depth, push.size, push.written), std::tuple(0, 48, 16));
  EXPECT_EQ(survey.fixed_size, 48 + 4096);
}

TEST(Aarch64Hooks, ASizeInARegisterIsKnownHoweverItWasMade) {
  constexpr uint32_t kSubtract = 0xcb2c63ff;  // sub sp, sp, x12
  // mov w12, #0x10000 as a pattern of bits; mov x12, #0x10 and movk x12, #1, lsl #16
  EXPECT_EQ(survey_of({0x321003ec, kSubtract}).fixed_size, 0x10000);
  EXPECT_EQ(survey_of({0xd280020c, 0xf2a0002c, kSubtract}).fixed_size, 0x10010);
}

TEST(Aarch64Hooks, OnlyALoweredCopyOfTheStackPointerAllocates) {
  const auto hooks_after = [](std::vector<uint32_t> body) {
    body.insert(body.begin(), {kSaveFrame, kSetFramePointer});
    body.push_back(kSetStackPointer);
    return survey_of(body).allocations.size() - 1;
  };
  EXPECT_EQ(hooks_after({kCopyStackPointer, kLowerCopy}), 1U);
  EXPECT_EQ(hooks_after({kLowerCopy}), 0U);
  EXPECT_EQ(hooks_after({kCopyStackPointer, 0xf9400009, kLowerCopy}), 0U);  // ldr x9, [x0]
  EXPECT_EQ(hooks_after({kCopyStackPointer, kLowerCopy, 0xf9000120}), 0U);  // str x0, [x9]
  EXPECT_EQ(hooks_after({kCopyStackPointer, 0x94000010, kLowerCopy}), 0U);  // bl
}

TEST(Aarch64Hooks, AConstantAmongTheCodeIsNoInstruction) {
  // ldr w0, the third word; ret
  EXPECT_TRUE(survey_of({0x18000040, 0xd65f03c0, kSaveFrame}).allocations.empty());
}

TEST(Aarch64Hooks, WhateverTheCodeOnlyMovesOfTheStackPointerGetHooks) {
  size_t hooked = 0;
  EXPECT_TRUE(rc::check([&] {
    std::vector<uint32_t> words;
    for (int count = *rc::gen::inRange(1, 60); count > 0; --count) {
      const auto any = *rc::gen::resize(100, rc::gen::arbitrary<uint32_t>());
      words.push_back(*rc::gen::element(any, any | 0x3ff, kSaveFrame, kCopyStackPointer, kLowerCopy,
                                        kSetStackPointer, 0xd10003ff | (any & 0x3fc000)));
    }
    for (const Allocation& allocation : survey_of(words).allocations) {
      const Instruction instruction{words.at(allocation.offset / 4)};
      RC_ASSERT(instruction.may_write(kStackPointer) && !instruction.is_control());
      RC_ASSERT(std::holds_alternative<FixedAllocation>(allocation.extent) ||
                instruction.arithmetic().has_value());
      ++hooked;
    }
  }));
  EXPECT_GT(hooked, 100U);
}

}  // namespace
}  // namespace padlens::aarch64
