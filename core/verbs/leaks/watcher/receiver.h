// The pointer in which a program keeps what an allocator returns. It gives the block its type.
#pragma once

#include "target/program.h"

namespace padlens {

struct Receiver {
  std::string variable;           // Empty if the pointer is only returned.
  const Type* pointee = nullptr;  // Null if none was found but pointers to void or to bytes.
  bool is_returned = false;       // The function hands the block on to its own caller.
};

// `pc` is an address in the module's file, inside the call.
Receiver receiver_of_call(const Module& module, uint64_t pc);

}  // namespace padlens
