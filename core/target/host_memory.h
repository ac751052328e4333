// Chooses where the memory of a host's program is read from.
#pragma once

#include "target/memory.h"
#include "target/program.h"

namespace padlens {

// With no process, a host that is no debugger gets what the main program's file holds.
Memory memory_of(Host& host, Program& program);
// Adds what a core leaves out: the constant sections of its modules.
Memory with_constants(std::shared_ptr<MemorySource> source, Program& program);

}  // namespace padlens
