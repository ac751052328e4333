// The part of the runtime's image into which the watcher writes stubs, and the way in for the stub
// of a named sink.
#pragma once

#include "protocol.h"

namespace padlens::runtime {

// Makes the area executable, and fills in what the watcher must know of it.
void open_stub_area(protocol::ModulesLoaded& facts);
// How much of the area holds stubs. All of it counts as used while the watcher writes there.
extern std::atomic<uint64_t> stub_bytes_used;
// For a program that limits its address space. Libraries that it loads later get no hooks.
void release_unused_stub_area();

}  // namespace padlens::runtime
