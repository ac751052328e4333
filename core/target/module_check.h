// Checks that the files we read types from are those that a process or a core was running.
//
// Memory holds the first page of each module, and a core keeps it. The build id is in that page.
// Without one, its headers and dynamic symbols must be the file's. Two builds can agree in those,
// so a file that has changed since then is still in doubt.
#pragma once

#include "target/address_space.h"

namespace padlens {

struct ModuleCheck {
  // Libraries that the process had loaded, and the host has no file for.
  std::vector<std::string> missing;
  std::vector<std::string> doubts;
};

// Sets Module::mismatch for each that is of another build.
ModuleCheck check_modules(Program& program, AddressSpace& space);

}  // namespace padlens
