// Where stubs lie, and the way in for the stub of a named sink. Each processor has a stub_area.cpp.
#pragma once

#include "ways_out.h"

namespace padlens::runtime {

// Gets ready for stubs, and fills in what the watcher must know of that.
void open_stub_area(protocol::ModulesLoaded& facts);
// How much of the area holds stubs. All of it counts as used while the watcher writes there.
inline std::atomic<uint64_t> stub_bytes_used;
// For a program that limits its address space. Libraries that it loads later may get no hooks.
void release_unused_stub_area();

inline void inspect_named_sink(const protocol::NamedSinkCall& call, const Caller& caller) {
  const protocol::NamedSinkFacts& sink = call.sink;
  inspect_arguments({.sink = "", .caller = caller, .named_sink = sink.number}, sink.way,
                    call.buffer, sink.has_fixed_length ? sink.fixed_length : call.length);
}

}  // namespace padlens::runtime
