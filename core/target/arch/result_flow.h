// Follows what a call returns through the instructions after it, to learn where it is kept.
//
// The code is run on made-up values. The result is one that nothing else has, and so is each
// register or word of memory that is not known. Only moves of whole words are carried out.
#pragma once

#include <functional>

#include "sources/frame.h"
#include "support/text.h"

namespace padlens {

struct FlowState {
  static constexpr uint64_t kResult = 0x7e57'0000'0000'0000;

  uint64_t pc = 0;
  Registers registers;
  std::map<uint64_t, uint64_t> stored;
  bool is_returning = false;  // The function is about to return the result.

  uint64_t word_at(uint64_t address) const;
  void forget(unsigned register_number);
};

// Where control goes after one instruction.
struct FlowStep {
  bool returns = false;
  bool goes_on = true;
  std::optional<uint64_t> target;  // Of a direct jump.
};

// Runs the instruction that the code starts with, and moves the pc past it.
using CarryOut = std::optional<FlowStep>(ByteView code, FlowState& state);

// Calls `visit` before each of the next few instructions, on every path. `registers` are those that
// are known at `pc`, the return address.
void follow_result(CarryOut& carry_out, uint64_t pc, const Registers& registers,
                   const std::function<ByteView(uint64_t)>& code_at,
                   const std::function<void(const FlowState&)>& visit);

}  // namespace padlens
