// A hook replaces one whole instruction by a jump to a stub. The stub does its own work, runs that
// instruction, and jumps back to the next.
#pragma once

#include <variant>
#include <vector>

#include "target/arch/x86_64/frame_survey.h"

namespace padlens::x86_64 {

// The bytes of a frame from depth `deepest` up to, and without, depth `end`.
struct DepthRange {
  int64_t deepest = 0;
  int64_t end = 0;

  int64_t size() const { return deepest - end; }
  bool operator==(const DepthRange&) const = default;
};

// Poisons bytes that are known not to have been written since they were allocated.
struct PoisonRanges {
  std::vector<DepthRange> ranges;
  int64_t rsp_depth = 0;  // When the poison is laid.
  // Set if the hooked instruction is the one that allocates them.
  bool follows_instruction = false;
};

// Poisons what lies between the new rsp and the old, once the instruction has lowered it.
struct PoisonMeasured {
  Anchor anchor;
  // Set if the hook is on the instruction just before. The stub then lowers rsp ahead of the
  // function, and raises it again.
  bool is_ahead = false;
};

// Shows the runtime a named sink's buffer.
struct InspectArguments {
  X86Register buffer;
  X86Register length;
};

// Where a hook's slots may lie. One in the way of the heap's growth does no harm, as malloc goes on
// with mmap and sbrk has the hook taken out. But malloc then gives less back, so it comes last.
enum class Reach : uint8_t { kClearOfHeap, kAnywhere };

struct Hook {
  uint32_t offset = 0;
  std::variant<PoisonRanges, PoisonMeasured, InspectArguments> work;
  Reach reach = Reach::kClearOfHeap;
};

}  // namespace padlens::x86_64
