// Call frame information: how to get from a frame to that of its caller.
#pragma once

#include "sources/frame.h"

namespace padlens {

// What call frame information says of one address, where it needs no DWARF expression.
struct FrameRule {
  // The canonical frame address is this register's value plus this offset.
  unsigned cfa_register = 0;
  int64_t cfa_offset = 0;

  bool operator==(const FrameRule&) const = default;
};

// What is known of the caller of a frame.
struct Caller {
  uint64_t cfa = 0;  // Of the frame that was left.
  // The registers that the function has saved. The others may or may not have been kept.
  Registers saved;
  std::optional<uint64_t> return_address;  // The outermost frame has none.
  bool was_interrupted = false;            // The frame that was left is a signal frame.
};

// A `pc` is an address in the file. Each answer is empty if no information covers it.
class CallFrames {
 public:
  virtual ~CallFrames() = default;

  virtual std::optional<FrameRule> frame_rule(uint64_t pc) const = 0;
  // Where the caller's value of a register is, from the canonical frame address. Zero if the
  // register still holds it, and nothing if it is anywhere else.
  virtual std::optional<int64_t> saved_register_offset(uint64_t pc, unsigned number) const = 0;
  // Looks for the registers whose numbers are below `register_count`.
  virtual std::optional<Caller> caller_of(const FrameContext& context,
                                          unsigned register_count) const = 0;
};

}  // namespace padlens
