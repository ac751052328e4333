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
};

// Calls `visit` before each of the next few instructions, on every path. `registers` are those that
// are known at `pc`, the return address.
void follow_result(uint64_t pc, const Registers& registers,
                   const std::function<ByteView(uint64_t)>& code_at,
                   const std::function<void(const FlowState&)>& visit);

}  // namespace padlens
