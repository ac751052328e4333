// The unwind tables of one module's stubs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/address_range.h"

namespace padlens::aarch64 {

struct UnwindRow {
  uint64_t offset = 0;  // In the stubs' code. The row holds from there on.
  uint64_t pc = 0;
  int64_t stack_distance = 0;   // How far the stack pointer is below the function's.
  bool has_saved_link = false;  // x30 lies just below the function's stack pointer.
};

// For the process, in the form of .eh_frame_hdr and .eh_frame. It makes a stub look like the
// handler of a signal that has interrupted the function. The code is to follow the table at once.
std::vector<uint8_t> unwind_table(std::span<const UnwindRow> rows, uint64_t code_size);
// In the form of .eh_frame. It makes a stub look like a function that the hooked instruction has
// called, so that a step passes over it.
std::vector<uint8_t> debuggers_unwind_table(std::span<const UnwindRow> rows, AddressRange code);

}  // namespace padlens::aarch64
