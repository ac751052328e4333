// One pass over a function's code, for the facts that prove where its frame may be poisoned.
//
// The return address lies at depth 8, and a function starts with rsp there.
#pragma once

#include "target/arch/hooks.h"
#include "target/arch/x86_64/instruction.h"

namespace padlens::x86_64 {

// Where a function with a frame pointer keeps it: at the caller's saved rbp.
constexpr int64_t kFramePointerDepth = 16;

// A register that lies at a known depth while rsp does not.
struct Anchor {
  X86Register base = kRbp;
  int64_t depth = kFramePointerDepth;
};

// An instruction that lowers rsp to make room for locals.
struct Allocation {
  enum class Kind : uint8_t {
    kFixed,     // By a constant, from a known depth.
    kMeasured,  // Only the run knows the depth or the size: alloca, or a probing loop.
    kPush,      // clang's `push rax`, which may be room for eight bytes or may save a register.
  };

  Kind kind = Kind::kFixed;
  uint32_t offset = 0;
  int64_t depth = 0;  // Before the instruction.
  int64_t size = 0;
  bool knows_rbp = false;  // Whether rbp then lies at kFramePointerDepth.
  Anchor anchor;
  std::optional<uint32_t> previous;  // The instruction that always goes on to this one.
};

struct FrameSurvey : FrameFacts {
  std::vector<Allocation> allocations;
  // Whether it may keep data in the 128 bytes below rsp, which lowering rsp then does not free.
  bool uses_red_zone = false;
  std::optional<uint32_t> sets_frame_pointer_at;
  // Sorted offsets in the main piece, once for each branch to it and each use of its address.
  std::vector<uint32_t> landings;
  // The addresses of jumps that may go anywhere in the function.
  std::vector<uint64_t> blind_jumps;
};

FrameSurvey survey_function(const FunctionCode& code);

}  // namespace padlens::x86_64
