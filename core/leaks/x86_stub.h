// Entry stubs for x86-64. A function's first instructions become a jump to its stub, which poisons
// the frame, runs those instructions and jumps back. All below the stack pointer is dead at entry,
// so this is safe whatever the function keeps there later.
#pragma once

#include "leaks/poison.h"

namespace padlens {

struct FunctionShape {
  uint32_t frame_size = 0;  // Below the canonical frame address; zero if it has no locals.
  bool takes_local_address = false;
  bool has_frame_pointer = false;
  bool grows = false;  // By alloca or a variable-length array.
  // The bytes that the jump replaces; none if they cannot be moved.
  uint32_t patch_offset = 0;
  uint32_t patch_size = 0;
  // clang makes room for a local by pushing rax, which would put a stale value over the poison.
  bool pushes_for_room = false;
};

FunctionShape analyse_function(ByteView code);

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
constexpr size_t kLargestStub = 448;

}  // namespace padlens
