// What the runtime inside a watched program shares with the watcher outside.
//
// Fresh stack frames and heap blocks are filled with poison from one long table. A hole that still
// holds its part of the table was never written, and after a copy the place in the table tells
// where the bytes came from. The runtime knows no types: it asks the watcher about a call path a
// few times, and from then on applies the probes that it was given.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "processor_facts.h"

namespace padlens::protocol {

constexpr const char* kSocketVariable = "PADLENS_LEAKS";
// If this is set, only the program at this path is watched. Any other, such as the shell through
// which GDB starts it, only hands the runtime on.
constexpr const char* kProgramVariable = "PADLENS_LEAKS_PROGRAM";
static_assert(std::string_view(kProgramVariable).starts_with(kSocketVariable),
              "the runtime finds both in an environment by this prefix");
constexpr const char* kStopFunction = "padlens_leak_found";
// The runtime calls this once new modules have their hooks, and before any of their code runs.
constexpr const char* kHookedFunction = "padlens_modules_hooked";

// The table follows a recurrence of order three over 113 symbols. So three bytes give their place
// in it, and a fourth can be checked with no table. The symbols are drawn anew for each run.
constexpr unsigned kSymbols = 113;
constexpr size_t kTableSize = (kSymbols * kSymbols * kSymbols) - 1;
constexpr unsigned next_digit(unsigned first, unsigned second) {
  return ((5 * first) + second) % kSymbols;
}

// Each allocation site has a window of the table, which repeats from the start of its blocks to
// their end. A site that makes both small and large blocks counts as two. The first two sites stand
// for all that are unknown, and their windows start the table.
constexpr uint32_t kSmallWindow = 256;
constexpr uint32_t kLargeWindow = 4032;  // Most sizes of records divide it.
constexpr uint16_t kAnySmallSite = 1;
constexpr uint16_t kAnyLargeSite = 2;
constexpr uint16_t kMostSites = 0x7fff;

// The runtime notes where each block starts, in a table with an entry for each granule of the
// address space, modulo its size. An entry is zero or the block's site, with kStartsHalfway set if
// the block starts in the middle of the granule. Far blocks share entries and none is cleared by
// `free`, so an entry is only a hint, which the poison itself must bear out.
constexpr size_t kHintGranule = 16;
constexpr size_t kHintCount = 1 << 20;
constexpr uint16_t kStartsHalfway = 0x8000;

// Each block gets this much poison, and more while that commits little of the program's memory.
constexpr size_t kLeastHeapPoison = 64 << 10;
constexpr size_t kFramePoisonCap = 256 << 10;
// The watcher looks at this much of a buffer for one question. Probes apply to all of it.
constexpr size_t kExaminedBytes = 256 << 10;

constexpr size_t kMostFindings = 4096;
constexpr size_t kMostFrames = 24;
constexpr size_t kMostProbes = 48;
// How many calls, from the innermost, tell one path to a sink from another.
constexpr size_t kPathDepth = 4;

// Each executable has its own, with other symbols. So one that only passes on the output of another
// sees no poison in it.
struct Shared {
  std::array<int8_t, 256> digit_of;  // Negative for a byte that is no poison.
  std::atomic<uint64_t> sink_calls;
  std::atomic<uint64_t> allocations;
  std::atomic<uint64_t> capped_allocations;
  std::atomic<uint64_t> capped_frames;  // A stub sets its first byte.

  std::atomic<uint64_t> programs_unwatched;  // Started where the watcher could not be asked.
  std::atomic<uint64_t> unasked;  // Buffers with poison in them that no question was left for.
  std::atomic<uint64_t> unanswered;
  std::atomic<uint64_t> sandboxed;  // Buffers that went out after a seccomp filter was set.
  std::array<std::atomic<uint64_t>, kMostFindings> counts;
  std::array<uint8_t, kTableSize> table;

  // How many bytes at `bytes` follow one another as in the table.
  size_t run_at(const uint8_t* bytes, size_t size) const {
    size_t length = 0;
    for (; length < size && digit_of[bytes[length]] >= 0; ++length) {
      if (length >= 3 && next_digit(digit_of[bytes[length - 3]], digit_of[bytes[length - 2]]) !=
                             static_cast<unsigned>(digit_of[bytes[length]]))
        break;
    }
    return length;
  }
};

// Where buffers from one call path hold a known leak, so that the runtime can count its repeats.
struct Probe {
  enum class Mode : uint8_t {
    kFixed,      // Each repeat holds the table at `phase`.
    kAdvancing,  // The phase moves on with the offset, as in an array on the stack.
    kAnyRun,     // It holds any part of the table.
    kTripwire,   // Proves nothing: if it holds only poison symbols, ask.
  };

  uint32_t offset = 0;
  uint32_t length = 0;
  uint32_t stride = 0;  // Zero if it does not repeat.
  uint32_t phase = 0;
  uint16_t finding = 0;
  Mode mode = Mode::kFixed;

  bool operator==(const Probe&) const = default;

  bool matches(const Shared& shared, const uint8_t* buffer, size_t at) const {
    if (mode == Mode::kAnyRun) return shared.run_at(buffer + at, length) == length;
    const size_t start = phase + (mode == Mode::kAdvancing ? at - offset : 0);
    for (size_t i = 0; i < length; ++i) {
      const uint8_t byte = buffer[at + i];
      if (mode == Mode::kTripwire ? shared.digit_of[byte] < 0
                                  : start + i >= kTableSize || byte != shared.table[start + i])
        return false;
    }
    return true;
  }
};

// The runtime does not unwind. The watcher does, from these, and a bad stack cannot hurt it.
struct Registers {
  uint64_t pc;
  uint64_t stack_pointer;
  std::array<uint64_t, kSavedRegisters.size()> saved;
};

// One call on a path to a sink, and what its call frame information says of the way to the next.
struct PathStep {
  uint64_t return_address;
  int32_t cfa_offset;  // From the frame or stack pointer to the canonical frame address.
  // From there to where each is saved, or zero if its register still holds it.
  int32_t frame_pointer_offset;
  int32_t return_offset;
  bool is_from_frame_pointer;
};

struct Path {
  uint32_t depth;
  // A named sink is itself the first step.
  std::array<PathStep, kPathDepth + 1> steps;
};

// The smallest that a kernel has.
constexpr uint64_t kPageSize = 4096;
// A page of slots may be a mapping of its own, and Linux allows a process 65,530 of those.
constexpr size_t kMostSlotPages = 8192;

constexpr size_t kStubAreaSize = 16 << 20;

// What stubs have taken in one process. A forked child inherits it with the stubs.
struct StubUsage {
  uint64_t area_bytes;
  uint64_t slot_pages;
};

struct ModulesLoaded {
  bool malloc_is_replaced;
  uint64_t shared_address;
  uint64_t stub_area;
  uint64_t named_sink_entry;

  uint64_t program_break;
  StubUsage usage;
};

// What a sink does with its buffer.
enum class Use : uint8_t {
  kSent,
  kPartlyRead,  // Some members are for the answer, and need not be set.
  kGathered,    // A part of it may have passed another sink already.
  kHashed,
  kCompared,  // It may stop before the end.
};

// How the arguments of a sink lead to its buffers.
enum class Way : uint8_t {
  kBuffer,
  kVector,
  kMessage,
  kMessages,
  kQueueMessage,
  kIoctl,
  kAsyncRequest,
  kAsyncRequests,
  kStream,  // It starts with the input's address and 32-bit length, as zlib's does.
  kZstdInput,
  kRing,
};

struct BufferAtSink {
  std::array<char, 32> sink;  // Empty for a named one.
  uint32_t named_sink;
  Use use;
  uint64_t buffer;
  uint64_t length;
  uint64_t examined_from;  // An offset in the buffer.
  // How often this call has sent bytes that looked like the start of a run, and were none. Among
  // enough random data, a short run turns up by chance.
  uint64_t near_misses;
  Registers registers;
  // These mark the first frame that is the program's and not the runtime's.
  uint64_t return_address;
  uint64_t stack_pointer;
};

// The replies to kModulesLoaded and kPagesWanted. Until the last, the runtime does what each asks,
// and sends it back with size zero for any range at which that failed.
struct PageRequest {
  enum class Kind : uint8_t { kLast, kMap, kProtect };
  struct Range {
    uint64_t address;
    uint64_t size;
    uint64_t module;  // An address in the module whose hooks use them.
  };

  Kind kind;
  int rights;
  uint32_t count;
  std::array<Range, 160> ranges;
  // Of the last one: what the stubs take, or whether no hook uses the wanted pages any more.
  StubUsage usage;
  bool are_unused;
};

// One call on the way out from an allocator. `inner` is the site that the calls before it make.
struct AllocatorCall {
  uint64_t return_address;
  uint16_t inner;
};

// The reply to kAllocatorCall. Unless it is the last, the caller is only a wrapper, such as
// `operator new`, and `step` leads to its own caller.
struct AllocationSite {
  PathStep step;
  uint32_t phase;
  uint16_t number;
  bool is_last;
};

// The addresses of texts in the process. The reply is a bool: whether the runtime may join it.
struct NewProgram {
  uint64_t path;
  uint64_t search_path;  // The value of PATH if that applies, and otherwise zero.
  int32_t folder;        // The descriptor at which a relative or an empty path starts, or AT_FDCWD.
};

struct Question {
  enum class Kind : uint8_t {
    // The reply is the number of the executable. Its Shared is in a file that is named like the
    // socket, with that number added.
    kJoin,
    kModulesLoaded,
    kAllocatorCall,
    kBufferAtSink,
    kMappingsAtSink,  // The buffer is a range of addresses, in which shared mappings count.
    kPagesWanted,
    kNewProgram,
  };

  Kind kind;
  uint32_t thread;
  uint32_t executable;
  uint64_t block_hints;  // The address of that table.
  ModulesLoaded modules;
  AllocatorCall allocator_call;
  BufferAtSink buffer;
  // The program wants these addresses.
  PageRequest::Range wanted;
  NewProgram new_program;
};

// The reply to kBufferAtSink.
struct Verdict {
  bool should_stop;
  bool is_internal;  // This path only repeats what another sink has shown, as when a library calls
                     // its own.
  Path path;
  uint32_t probe_count;
  std::array<Probe, kMostProbes> probes;
};

struct NamedSinkFacts {
  uint16_t number;
  Way way;
  bool has_fixed_length;
  uint32_t fixed_length;
};

// The stub of a named sink puts this on the stack, below the red zone, and calls the runtime.
struct NamedSinkCall {
  uint64_t buffer;
  uint64_t length;
  uint64_t return_address;  // Where the unwind table says that the stub returns to.
  NamedSinkFacts sink;
};

}  // namespace padlens::protocol
