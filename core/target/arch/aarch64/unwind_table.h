// The unwind table of one module's stubs, in the form of .eh_frame_hdr and .eh_frame. It makes a
// stub look like the handler of a signal that has interrupted the function.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace padlens::aarch64 {

struct UnwindRow {
  uint64_t offset = 0;  // In the stubs' code. The row holds from there on.
  uint64_t pc = 0;
  int64_t stack_distance = 0;   // How far the stack pointer is below the function's.
  bool has_saved_link = false;  // x30 lies just below the function's stack pointer.
};

// The code is to follow the table at once.
std::vector<uint8_t> unwind_table(std::span<const UnwindRow> rows, uint64_t code_size);

}  // namespace padlens::aarch64
