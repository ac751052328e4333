// Properties of hooks, on random code. The processor's own view comes from decoding what we wrote.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "target/arch/x86_64/hook_search.h"
#include "target/arch/x86_64/jump_slots.h"

namespace padlens::x86_64 {
namespace {

using Bytes = std::vector<uint8_t>;

// Common instructions of each length, with a free last byte where they have one.
Bytes random_instruction() {
  const auto any = *rc::gen::resize(100, rc::gen::arbitrary<uint8_t>());
  return *rc::gen::element<Bytes>(
      Bytes{0x53}, Bytes{0x31, 0xc0}, Bytes{0xb0, any}, Bytes{0x48, 0x89, 0xe7},
      Bytes{0xc6, 0x00, any}, Bytes{0x89, 0x7d, any}, Bytes{0x48, 0x83, 0xec, any},
      Bytes{0xc6, 0x45, any, 1}, Bytes{0xbe, any, 0, 0, 0}, Bytes{0x48, 0x81, 0xec, any, 1, 0, 0});
}

uint64_t slot_read_by(ByteView code, uint64_t address) {
  const Instruction jump = Instruction::decode(code).value();
  RC_ASSERT(jump.is(ZYDIS_MNEMONIC_JMP));
  uint64_t slot = 0;
  RC_ASSERT(
      ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&jump, jump.operands().all.data(), address, &slot)));
  return slot;
}

TEST(Hooks, EachJumpFindsASlotOfItsOwnWhereverBreakpointsAre) {
  size_t placed = 0;
  EXPECT_TRUE(rc::check([&] {
    const auto base = *rc::gen::element<uint64_t>(0x401000, 0x555555555000, 0x7ffff7000000);
    Bytes file;
    std::vector<size_t> starts;
    while (file.size() < 80) {
      starts.push_back(file.size());
      std::ranges::copy(random_instruction(), std::back_inserter(file));
    }
    const std::vector<Region> regions = {
        {.range = {base - 0x1000, base + 0x10000}},
        {.range = {0x7ffff7f00000, 0x7ffff8000000}},
        {.range = {0x7ffffffde000, 0x7ffffffff000}, .name = "[stack]"}};
    JumpSlots slots(regions, base + 0x10000, 10000);
    Bytes live = file;
    std::map<size_t, Jump> jumps;
    for (const size_t at : starts) {
      const ByteView code = ByteView(file).subspan(at);
      if (!*rc::gen::arbitrary<bool>()) continue;
      if (auto jump = slots.place(base + at, code, code, Reach::kAnywhere)) jumps[at] = *jump;
    }
    std::map<uint64_t, size_t> owners;
    for (const auto& [at, jump] : jumps) {
      std::ranges::copy(jump.bytes, &live[jump.address - base]);
      RC_ASSERT(jump.address + jump.bytes.size() - base - at ==
                Instruction::decode(ByteView(file).subspan(at))->length);
      for (const uint64_t slot : std::set(jump.slots.begin(), jump.slots.end())) {
        for (uint64_t byte = slot; byte < slot + 8; ++byte) {
          RC_ASSERT(owners.emplace(byte, at).second);
          RC_ASSERT(std::ranges::none_of(regions, [&](auto& r) { return r.range.contains(byte); }));
        }
      }
    }
    for (const size_t at : starts) {
      if (!jumps.contains(at) && *rc::gen::arbitrary<bool>()) live[at] = 0xcc;
    }
    for (const auto& [at, jump] : jumps)
      RC_ASSERT(
          std::ranges::count(jump.slots, slot_read_by(ByteView(live).subspan(at), base + at)) > 0);
    placed += jumps.size();
  }));
  EXPECT_GT(placed, 100U);
}

TEST(Hooks, NoByteThatWasWrittenIsPoisoned) {
  size_t hooked = 0;
  EXPECT_TRUE(rc::check([&] {
    // push %rbp; mov %rsp,%rbp; and then, unless it is a leaf, sub $64,%rsp.
    Bytes code = {0x55, 0x48, 0x89, 0xe5};
    if (*rc::gen::arbitrary<bool>()) code.insert(code.end(), {0x48, 0x83, 0xec, 64});
    std::map<int64_t, size_t> first_write = {};  // By depth.
    for (int64_t depth = 9; depth <= kFramePointerDepth; ++depth) first_write[depth] = 0;
    for (int stores = *rc::gen::inRange(1, 8); stores > 0; --stores) {
      const int width = *rc::gen::element(1, 4, 8);
      const int below_rbp = *rc::gen::resize(100, rc::gen::inRange(width, 65));
      const auto displacement = static_cast<uint8_t>(-below_rbp);
      const bool is_through_pointer = *rc::gen::inRange(0, 4) == 0;
      if (is_through_pointer) code.insert(code.end(), {0x48, 0x8d, 0x45, displacement});  // lea
      for (int i = 0; i < width; ++i)
        first_write.try_emplace(kFramePointerDepth + below_rbp - i, code.size());
      if (width == 8) code.push_back(0x48);
      code.push_back(width == 1 ? 0x88 : 0x89);  // mov %rcx or a part of it, ...
      code.push_back(is_through_pointer ? 0x08 : 0x4d);
      if (!is_through_pointer) code.push_back(displacement);
    }
    code.insert(code.end(), {0xc9, 0xc3});  // leave; ret
    const FunctionCode function{.main = {.address = 0x1000, .bytes = code}};
    int refusals = *rc::gen::inRange(0, 6);
    hook_frame(function, survey_function(function), [&](const Hook& hook) {
      if (refusals-- > 0) return false;
      for (const DepthRange range : std::get<PoisonRanges>(hook.work).ranges) {
        for (int64_t depth = range.deepest; depth > range.end; --depth)
          RC_ASSERT(depth > 8 &&
                    (!first_write.contains(depth) || first_write[depth] >= hook.offset));
      }
      return ++hooked > 0;
    });
  }));
  EXPECT_GT(hooked, 50U);
}

TEST(Hooks, ARedZoneThatControlComesBackToIsLeftAlone) {
  // again: mov %rdi,-8(%rsp); dec %esi; jne again; ret
  const Bytes code = {0x48, 0x89, 0x7c, 0x24, 0xf8, 0xff, 0xce, 0x75, 0xf7, 0xc3};
  const FunctionCode function{.main = {.address = 0x1000, .bytes = code}};
  EXPECT_FALSE(hook_frame(function, survey_function(function), [](const Hook&) { return true; }));
}

}  // namespace
}  // namespace padlens::x86_64
