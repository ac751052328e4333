// The objects that have names: globals, and the locals of every thread.
#pragma once

#include "target/address_space.h"

namespace padlens {

struct Root {
  std::string name;
  std::string owner;  // "a local of main in thread 1", or "a global".
  const Type* type = nullptr;
  std::optional<uint64_t> address;
  Block content;  // Of one that lives in registers.

  // Nothing unless the word at this offset of `content` is known.
  std::optional<uint64_t> word_at(uint64_t offset) const;
};

// The objects of the C and C++ runtimes are not the program's to reorder.
inline bool is_counted(const Module& module) { return !module.is_runtime(); }
// Those of one module that are not thread-local.
std::vector<Root> find_globals(Module& module);
// The locals of each thread, and its thread-locals.
std::vector<Root> find_thread_roots(const std::vector<ThreadStack>& stacks, Program& program,
                                    AddressSpace& space);
// All of those, for the modules that count. A root that cannot be located has no address.
std::vector<Root> find_roots(const std::vector<ThreadStack>& stacks, Program& program,
                             AddressSpace& space);

}  // namespace padlens
