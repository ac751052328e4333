// Entry stubs for x86-64. A few of a function's first instructions become a jump to its stub, which
// poisons the frame, runs those instructions and jumps back. Nothing but saved registers is in the
// frame yet, so this is safe whatever the function keeps there later.
#pragma once

#include "leaks/poison.h"

namespace padlens {

// The bytes that the jump replaces, and what the instructions before them have done to the stack.
struct Patch {
  uint32_t offset = 0;
  uint32_t size = 0;  // Zero if the instructions cannot be moved.
  uint32_t saved_bytes = 0;
  uint32_t reserved_bytes = 0;  // Below the saved ones.
  // clang makes room for a local by pushing rax, which would put a stale value over the poison.
  bool pushes_for_room = false;
  // It sets the frame pointer and calls the stub, which GDB's `next` can pass and a jump cannot.
  bool is_call = false;

  uint32_t end() const { return offset + size; }
};

struct FunctionShape {
  uint32_t frame_size = 0;  // Below the canonical frame address; zero if it has no locals.
  // It takes a local's address, or copies a block of its frame, as for an argument.
  bool passes_locals_on = false;
  bool has_frame_pointer = false;
  bool grows = false;  // By alloca or a variable-length array.
  Patch patch;
};

// A named sink's stub needs the stack as it is at the entry.
FunctionShape analyse_function(ByteView code, bool is_named_sink);

struct StubJob {
  uint64_t function = 0;
  ByteView code;
  FunctionShape shape;
  std::optional<FramePoison> frame;
  std::optional<uint32_t> named_sink_code;
};

// Appends the stub to `stubs`, which will lie at `stubs_address`, and returns the jump to it.
std::vector<uint8_t> assemble_stub(const StubJob& job, const Poison& poison,
                                   const protocol::Question& process, uint64_t stubs_address,
                                   std::vector<uint8_t>& stubs);
constexpr size_t kLargestStub = 464;

}  // namespace padlens
