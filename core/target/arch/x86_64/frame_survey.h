// One pass over a function's code, for the facts that prove where its frame may be poisoned.
//
// A depth is a distance in bytes below the frame's top: the canonical frame address, which is rsp
// before the call. So the return address lies at depth 8, and a function starts with rsp there.
#pragma once

#include <functional>
#include <vector>

#include "sources/call_frames.h"
#include "target/arch/x86_64/instruction.h"

namespace padlens {

struct CodePiece {
  uint64_t address = 0;
  ByteView bytes;
};

struct FunctionCode {
  CodePiece main;
  // What the compiler moved out of line. These share the frame, and may jump back.
  std::vector<CodePiece> cold_parts;
  std::function<std::optional<FrameRule>(uint64_t)> frame_rule_at;
  std::function<bool(uint64_t)> is_function_start;
};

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

// `and $-N,%rsp` leaves a gap of unknown size. Depths below it are counted as if there were none.
struct Realignment {
  uint64_t alignment = 0;
  int64_t depth_before = 0;
  // Less than that if the function then copies its return address, and saves rbp under the copy.
  int64_t depth_after = 0;

  // The address that those depths count from.
  uint64_t top_of_frame(uint64_t cfa) const {
    return ((cfa - depth_before) & -alignment) + depth_after;
  }
};

struct FrameSurvey {
  // The greatest depth that gets poison. Zero if the function has no locals or cannot be decoded.
  int64_t frame_size = 0;
  int64_t fixed_size = 0;  // The same, without the room for alloca.
  std::vector<Allocation> allocations;
  // It lowers rsp in a way, or in a cold part, that no hook is made for.
  bool has_unproved_allocation = false;
  // Whether it may keep data in the 128 bytes below rsp, which lowering rsp then does not free.
  bool uses_red_zone = false;
  // It takes a local's address, or copies a block of its frame, as for an argument.
  bool passes_locals_on = false;
  std::optional<uint32_t> sets_frame_pointer_at;
  std::optional<Realignment> realignment;
  bool is_decoded = false;
  // Sorted offsets in the main piece, once for each branch to it and each use of its address.
  std::vector<uint32_t> landings;
  // The addresses of jumps that may go anywhere in the function.
  std::vector<uint64_t> blind_jumps;
};

FrameSurvey survey_function(const FunctionCode& code);

}  // namespace padlens
