// Finds a module's separate debug file: on this machine first, and then, only if that is allowed,
// from the debuginfod servers in DEBUGINFOD_URLS. libdwfl does both, but would never ask or tell.
#pragma once

#include <elfutils/libdwfl.h>

#include "sources/debug_info.h"
#include "support/files.h"

namespace padlens {

// What a module's user data points to.
struct DebugFileSearch {
  Dwfl* session = nullptr;
  const DebugInfoOptions* options = nullptr;
  std::vector<FileVersion>* files_read = nullptr;
};

// For Dwfl_Callbacks.
int find_debug_file(Dwfl_Module* module, void** user_data, const char* module_name, Dwarf_Addr base,
                    const char* file_name, const char* link, GElf_Word checksum, char** found_name);

}  // namespace padlens
