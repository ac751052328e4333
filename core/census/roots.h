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
// Those of one module that are not thread-local.
std::vector<Root> find_globals(Module& module);
// The locals of each thread, and its thread-locals of the main program.
std::vector<Root> find_thread_roots(Host& host, Program& program);
// All of those, for the modules that count. A root that cannot be located has no address.
std::vector<Root> find_roots(Host& host, Program& program);

}  // namespace padlens
