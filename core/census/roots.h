// The objects that have names: globals, and the locals of every thread.
#pragma once

#include "program/program.h"

namespace padlens {

struct Root {
  std::string name;
  std::string owner;  // "a local of main in thread 1", or "a global".
  const Type* type = nullptr;
  std::optional<uint64_t> address;
  std::optional<uint64_t> value;  // Of a pointer that lives in a register.
};

// Any module but the C and C++ runtimes, whose objects are not the program's to reorder.
bool is_counted(const Module& module);
std::vector<ThreadStack> whole_stacks(Host& host);
std::vector<Root> find_locals(const std::vector<ThreadStack>& stacks, Program& program);
// Thread-locals get an address only on x86-64, and only with `stacks`, which a library must not
// get.
std::vector<Root> find_globals(Module& module, const std::vector<ThreadStack>& stacks);

}  // namespace padlens
