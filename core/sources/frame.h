// One call on the stack of a thread, and what debug info may ask about it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/target.h"

namespace padlens {

// By DWARF number. A register whose value is unknown has no entry.
using Registers = std::map<unsigned, uint64_t>;

struct Frame {
  // In a frame that has made a call, this is the return address less one. It then lies inside the
  // call, and so in the right function and scope.
  uint64_t pc = 0;
  Registers registers;
  // The canonical frame address. Where it is absent, it is worked out from the registers.
  std::optional<uint64_t> cfa;
  // Whether `pc` is exact, as the thread was stopped there or a signal interrupted it there.
  bool was_interrupted = false;
  // The kernel made this frame in order to call a signal handler.
  bool is_signal_frame = false;
  // The bytes of floating-point and vector registers. Only a thread's innermost frame has them.
  std::map<unsigned, std::vector<uint8_t>> wide_registers;

  // Of the instruction that it will run next, which in a caller is the return address.
  uint64_t next_pc() const { return pc + (was_interrupted ? 0 : 1); }
  std::optional<uint64_t> register_value(unsigned number) const {
    const auto found = registers.find(number);
    return found != registers.end() ? std::optional(found->second) : std::nullopt;
  }
};

// A frame as the debug info of one module sees it.
struct FrameContext {
  const Frame& frame;
  uint64_t bias = 0;
  // Returns how many leading bytes could be read. Without it, no memory can be read.
  std::function<size_t(uint64_t address, std::span<uint8_t> out)> read;
  // What a register held when the function was entered, where the caller can still tell.
  std::function<std::optional<uint64_t>(unsigned number)> entry_value;

  uint64_t file_pc() const { return frame.pc - bias; }
};

}  // namespace padlens
