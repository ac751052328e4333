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

std::vector<Root> find_locals(Host& host, Program& program);
std::vector<Root> find_globals(Module& module);

}  // namespace padlens
