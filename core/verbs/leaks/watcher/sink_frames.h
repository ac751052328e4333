// The calls that led a watched thread to a sink. They are unwound from outside its process: a stack
// that ends in garbage, as a coroutine's may, would crash an unwinder inside it.
#pragma once

#include "protocol.h"
#include "target/program.h"
#include "verbs/leaks/report.h"

namespace padlens {

// The program's own frames, innermost first, each with its stack pointer and saved registers.
std::vector<Frame> frames_at_sink(const protocol::BufferAtSink& sink, Program& program,
                                  Memory& memory);
// The calls at an address in a module's file, with the inlined ones, innermost first.
std::vector<CallSite> calls_at(const Module& module, uint64_t pc);
// Sets how the runtime gets from a call at this address to the next. Returns false if it cannot.
bool find_way_out(const Module& module, uint64_t pc, protocol::PathStep& step);
// How the runtime can tell the innermost `depth` of those frames again.
protocol::Path path_through(Program& program, std::span<const Frame> frames, size_t depth);

}  // namespace padlens
