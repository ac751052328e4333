// The list of modules that the dynamic loader keeps in a process for debuggers to read.
#pragma once

#include "sources/object_file.h"
#include "target/memory.h"

namespace padlens {

// A `struct link_map`.
struct LoaderEntry {
  uint64_t address = 0;
  uint64_t bias = 0;
  uint64_t dynamic_address = 0;
  std::string path;  // Empty for the main program.
};

// In the order of loading. It is empty for a static program, and ends early where it is damaged.
std::vector<LoaderEntry> read_loader_list(Memory& memory, const LoadLayout& program,
                                          uint64_t program_bias);

}  // namespace padlens
