// Finds the instructions at which a function makes room on the stack.
//
// Linux keeps nothing below the stack pointer on AArch64, as a signal may overwrite that at any
// time. So the bytes between the new stack pointer and the old are fresh, however control came to
// the instruction. The rest of the survey only decides which part of the poison they get.
#pragma once

#include <variant>

#include "target/arch/aarch64/instruction.h"
#include "target/arch/hooks.h"

namespace padlens::aarch64 {

// The stack pointer is lowered by a constant, from a known depth.
struct FixedAllocation {
  int64_t depth = 0;
  int64_t size = 0;
  int64_t written = 0;  // At the bottom, by the instruction itself.
};

// Only the run knows the depth or the size: alloca, a realignment, or a probing loop.
struct MeasuredAllocation {
  FrameRule top;  // It does not count from the stack pointer.
};

struct Allocation {
  uint32_t offset = 0;
  std::variant<FixedAllocation, MeasuredAllocation> extent;
};

struct FrameSurvey : FrameFacts {
  std::vector<Allocation> allocations;
};

FrameSurvey survey_function(const FunctionCode& code);

}  // namespace padlens::aarch64
