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

namespace padlens::protocol {

constexpr const char* kSharedFileVariable = "PADLENS_LEAKS";
constexpr const char* kStopFunction = "padlens_leak_found";

// The table follows a recurrence of order three over 113 symbols. So three bytes give their place
// in it, and a fourth can be checked with no table. The symbols are drawn anew for each run.
constexpr unsigned kSymbols = 113;
constexpr size_t kTableSize = (kSymbols * kSymbols * kSymbols) - 1;
constexpr unsigned next_digit(unsigned first, unsigned second) {
  return ((5 * first) + second) % kSymbols;
}

// Heap poison depends on the address alone, and takes the start of the table.
constexpr size_t kHeapPeriod = 4096;
constexpr size_t kHeapPoisonCap = 64 << 10;
constexpr size_t kFramePoisonCap = 256 << 10;
// Of one buffer, the watcher looks at this much. Probes apply to all of it.
constexpr size_t kExaminedBytes = 256 << 10;

constexpr size_t kMostFindings = 4096;
constexpr size_t kMostFrames = 24;
constexpr size_t kMostProbes = 48;
constexpr size_t kMostStubAreas = 64;

struct Shared {
  std::array<char, 108> socket_path;
  std::array<int8_t, 256> digit_of;  // Negative for a byte that is no poison.
  std::atomic<uint64_t> sink_calls;
  std::atomic<uint64_t> allocations;
  std::atomic<uint64_t> capped_allocations;
  std::atomic<uint64_t> programs_started;
  std::atomic<uint64_t> unasked;  // Buffers with poison in them that no question was left for.
  std::atomic<uint64_t> unanswered;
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

struct Probe {
  enum class Mode : uint8_t {
    kFixed,      // Each repeat holds the table at `phase`.
    kAdvancing,  // The phase moves on with the offset, as in an array on the stack.
    kHeap,       // It holds the heap's poison for its own address.
    kAnyRun,     // It holds any part of the table.
    kTripwire,   // Proves nothing: if it holds only poison symbols, ask.
  };

  uint32_t offset = 0;
  uint32_t length = 0;
  uint32_t stride = 0;  // Zero if it does not repeat.
  uint32_t phase = 0;
  uint32_t buffer_size = 0;  // If not zero, it applies to no other.
  uint16_t finding = 0;
  Mode mode = Mode::kFixed;
  // The bits that belong to the same hole in the bytes before and after.
  uint8_t bits_before = 0;
  uint8_t bits_after = 0;
  bool is_for_once = false;

  bool operator==(const Probe&) const = default;

  bool matches(const Shared& shared, const uint8_t* buffer, uint64_t address, size_t at) const {
    if (mode == Mode::kAnyRun) return shared.run_at(buffer + at, length) == length;
    const size_t start = phase + (mode == Mode::kAdvancing ? at - offset : 0);
    for (size_t i = 0; i < length; ++i) {
      const size_t index = mode == Mode::kHeap ? (address + at + i) % kHeapPeriod : start + i;
      const uint8_t byte = buffer[at + i];
      if (mode == Mode::kTripwire ? shared.digit_of[byte] < 0
                                  : index >= kTableSize || byte != shared.table[index])
        return false;
    }
    return true;
  }
};

// DWARF's numbers for rbx, rbp and r12 to r15: those that survive a call.
constexpr std::array<int, 6> kSavedRegisters = {3, 6, 12, 13, 14, 15};
constexpr unsigned kStackPointer = 7;

struct Caller {
  uint64_t return_address;
  uint64_t stack_pointer;
  std::array<uint64_t, kSavedRegisters.size()> registers;
};

struct Question {
  enum class Kind : uint8_t { kModulesLoaded, kBufferAtSink };

  Kind kind;
  bool malloc_is_replaced;
  std::array<char, 32> sink;  // Empty for a named one.
  uint32_t named_sink;
  uint32_t thread;
  uint64_t shared_address;
  uint64_t named_sink_entry;
  uint64_t buffer;
  uint64_t length;
  // How often this call has sent bytes that looked like the start of a run, and were none. Among
  // enough random data, a short run turns up by chance.
  uint64_t near_misses;
  uint32_t caller_count;
  std::array<Caller, kMostFrames> callers;
};

// After kModulesLoaded. The runtime maps these, sends them back with size zero for any that
// failed, and waits for one byte while the watcher writes the stubs.
struct StubArea {
  uint64_t address;
  uint64_t size;
};
using StubAreas = std::array<StubArea, kMostStubAreas>;

// After kBufferAtSink.
struct Verdict {
  bool should_stop;
  uint32_t probe_count;
  std::array<Probe, kMostProbes> probes;
};

// What the stub of a named sink pushes: its number, and which arguments to look at.
constexpr uint32_t named_sink_code(unsigned number, unsigned buffer, unsigned length) {
  return number << 8 | buffer << 4 | length;
}

}  // namespace padlens::protocol
