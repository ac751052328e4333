// The library that `leaks` preloads. It chooses the first contents of fresh heap blocks, and beyond
// that only reads: every sink gets the program's own arguments.
//
// It may run in any thread or signal handler, before main or after fork, and on a small stack. So
// once it has started it takes no lock, calls neither malloc nor the loader, and keeps errno.
#pragma once

#include "instructions.h"
#include "protocol.h"

#define PADLENS_EXPORT extern "C" __attribute__((visibility("default")))

// Follows the definition of wrap_NAME, and exports it as NAME. The symbol is typed as data, which
// the loader ignores. LLDB then puts a breakpoint on NAME in libc alone, and stops once for a call.
#define PADLENS_INTERPOSE(name)                                                           \
  asm(".pushsection .text; .balign 4; .globl " #name "; .type " #name ", %object; " #name \
      ": .cfi_startproc; " PADLENS_JUMP_TO "wrap_" #name "; .cfi_endproc; .size " #name   \
      ", . - " #name "; .popsection");
#define PADLENS_WRAPPER extern "C" __attribute__((used))

namespace padlens::runtime {

// How the entry of an environment that loads us begins.
constexpr std::string_view kPreload = "LD_PRELOAD=";

// Null until the runtime has started, and for good in a program that is not watched.
extern protocol::Shared* shared;

// Counters that only say "some" stop early, so that threads do not fight for their cache line.
inline void tally(std::atomic<uint64_t>& counter) {
  constexpr uint64_t kEnough = 100'000;
  if (counter.load(std::memory_order_relaxed) < kEnough)
    counter.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace padlens::runtime
