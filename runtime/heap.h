// Fills fresh heap blocks with the poison of the site that asked for them.
#pragma once

#include "protocol.h"

namespace padlens::runtime {

extern std::array<uint16_t, protocol::kHintCount> block_hints;

// Fills in what the watcher must know of the heap.
void start_heap(protocol::ModulesLoaded& facts);
void withdraw_unneeded_operators();

}  // namespace padlens::runtime
