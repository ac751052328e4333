// What is stored in a shared mapping leaves the program with no call. So such mappings are checked
// at `msync`, as they are unmapped, and at exit. The watcher reads them, as a read in the process
// would end it with SIGBUS if the file had been cut short.
#pragma once

#include "call_paths.h"

namespace padlens::runtime {

// Takes the result and the arguments of mmap.
void note_mapping(uint64_t address, size_t size, long rights, long flags);
void inspect_shared_mappings(const Call& call, uint64_t address, size_t size);

}  // namespace padlens::runtime
