// Poisons fresh heap blocks. `new` comes through malloc.
#pragma once

namespace padlens::runtime {

// Learns what may be asked of the allocator. Returns false if the program's calls do not reach us.
bool start_heap();

}  // namespace padlens::runtime
