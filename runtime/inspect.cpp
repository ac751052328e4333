// Only the watcher knows types, and a question to it costs as much as a thousand calls of a sink.
// So this file decides which buffers are worth one:
//
//   - the first few on each call path, from which the watcher learns where the holes are;
//   - one in which such a hole holds only poison symbols (a tripwire);
//   - one with a run of poison, which the table's recurrence shows with no look-up.
//
// Each leak that the watcher proves comes back as probes. They count its repeats, and the bytes
// that they explain raise no further question.
#include "inspect.h"

#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "connection.h"
#include "runtime.h"

// A debugger keeps a breakpoint here.
PADLENS_EXPORT __attribute__((noinline)) void padlens_leak_found() { asm volatile("nop"); }

namespace padlens::runtime {
namespace {

using protocol::Probe;
using Probes = std::span<const Probe>;

// How often one path may ask: unprompted, on weak signs, and on runs that chance cannot explain.
constexpr unsigned kFirstLooks = 2;
constexpr unsigned kWeakQuestions = 24;
constexpr unsigned kStrongQuestions = 200;
constexpr unsigned kFirstLooksInAll = 3000;
constexpr size_t kWindow = CallPath::kWindow;
constexpr size_t kWeakRun = 5;
constexpr size_t kStrongRun = 9;

std::atomic<unsigned> first_looks;
// Keeps the counts of the calls that have no path of their own yet, or found no room for one.
constinit CallPath other_paths{};

// A bit for each of up to 64 bytes that may be poison. Every symbol has its top bit set and is not
// 0xff, so text and small numbers of either sign pass at once.
uint64_t candidates_in(const uint8_t* bytes, size_t size) {
  constexpr size_t kBlock = 16;
  const auto block_at = [&](size_t at) {
    const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + at));
    return static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmplt_epi8(block, _mm_set1_epi8(-1)))) << at;
  };
  uint64_t ones = 0;
  if (size < kBlock) {
    for (size_t at = 0; at < size; ++at)
      ones |= uint64_t{static_cast<int8_t>(bytes[at]) < -1} << at;
    return ones;
  }
  for (size_t at = 0; at + kBlock < size; at += kBlock) ones |= block_at(at);
  return ones | block_at(size - kBlock);
}

// Of those, the ones that start five in a row.
uint64_t weak_starts(uint64_t ones) {
  static_assert(kWeakRun == 5);
  const uint64_t pairs = ones & ones >> 1;
  return pairs & pairs >> 2 & ones >> 4;
}

bool has_candidate(const uint8_t* bytes, size_t size) {
  for (size_t at = 0; at < size; at += kWindow) {
    if (candidates_in(bytes + at, std::min(size - at, kWindow)) != 0) return true;
  }
  return false;
}

class Buffer {
 public:
  Buffer(const uint8_t* bytes, size_t size) : bytes_(bytes), size_(size) {}

  bool has_known_leak() const { return finding_count_ != 0; }

  void note_known_leaks(Probes probes) {
    for (const Probe& probe : probes) {
      const std::span noted = std::span(findings_).first(finding_count_);
      if (probe.mode != Probe::Mode::kTripwire && finding_count_ < findings_.size() &&
          std::ranges::count(noted, probe.finding) == 0 && next_match(probe, 0, size_) < size_)
        findings_[finding_count_++] = probe.finding;
    }
  }

  void count_known_leaks() const {
    for (const uint16_t finding : std::span(findings_).first(finding_count_))
      shared->counts[finding].fetch_add(1, std::memory_order_relaxed);
  }

  bool trips_a_wire(Probes probes) const {
    for (const Probe& wire : probes) {
      if (wire.mode != Probe::Mode::kTripwire) continue;
      for (size_t at = 0; (at = next_match(wire, at, size_)) < size_; ++at) {
        if (explained_end(probes, at, at + wire.length) == 0) return true;
      }
    }
    return false;
  }

  // Of the runs that no probe explains. It stops counting at kStrongRun.
  size_t longest_run(Probes probes, std::atomic<uint64_t>& near_misses) const {
    const size_t size = std::min(size_, protocol::kExaminedBytes);
    size_t longest = 0;
    size_t explained = 0;
    for (size_t at = 0; at < size && longest < kStrongRun; at += kWindow - (kWeakRun - 1)) {
      for (uint64_t starts = weak_starts(candidates_in(bytes_ + at, std::min(size - at, kWindow)));
           starts != 0; starts &= starts - 1) {
        const size_t start = at + std::countr_zero(starts);
        if (start < explained) continue;
        explained = explained_end(probes, start, start + kWeakRun);
        if (explained != 0) continue;
        const size_t run = shared->run_at(bytes_ + start, std::min(size - start, kStrongRun));
        longest = std::max(longest, run);
        // A count that a race loses does no harm, and a locked add would cost more than all else.
        if (run < kWeakRun)
          near_misses.store(near_misses.load(std::memory_order_relaxed) + 1,
                            std::memory_order_relaxed);
      }
    }
    return longest;
  }

 private:
  // The first offset in [from, to) at which the probe matches, or else the buffer's size.
  size_t next_match(const Probe& probe, size_t from, size_t to) const {
    const size_t stride = probe.stride != 0 ? probe.stride : size_;
    size_t at = probe.offset;
    if (at < from) at += (from - at + stride - 1) / stride * stride;
    for (; at < to && at + probe.length <= size_; at += stride) {
      if (bytes_[at] >= 0x80 &&
          probe.matches(*shared, bytes_, reinterpret_cast<uint64_t>(bytes_), at))
        return at;
    }
    return size_;
  }

  // The end of a known leak that overlaps [from, to), or zero if none does.
  size_t explained_end(Probes probes, size_t from, size_t to) const {
    if (!has_known_leak()) return 0;
    for (const Probe& probe : probes) {
      if (probe.mode == Probe::Mode::kTripwire) continue;
      const size_t at = next_match(probe, from - std::min<size_t>(from, probe.length - 1), to);
      if (at < size_) return at + probe.length;
    }
    return 0;
  }

  const uint8_t* bytes_;
  size_t size_;
  std::array<uint16_t, protocol::kMostProbes> findings_;
  size_t finding_count_ = 0;
};

bool is_worth_a_question(const Buffer& buffer, CallPath& path) {
  const unsigned asked = path.questions;
  const bool wants_first_look = &path == &other_paths || asked < kFirstLooks;
  if (wants_first_look && !buffer.has_known_leak() && first_looks < kFirstLooksInAll) {
    ++first_looks;
    return true;
  }
  if (asked >= kStrongQuestions && buffer.has_known_leak()) return false;
  const size_t run = buffer.longest_run(path.probes(), path.near_misses);
  if (run >= kStrongRun) {
    if (asked >= kStrongQuestions) tally(shared->unasked);
    return asked < kStrongQuestions;
  }
  return asked < kWeakQuestions && (run >= kWeakRun || buffer.trips_a_wire(path.probes()));
}

// They describe the frame of the function that this is inlined into, which must not have returned
// when the watcher unwinds.
__attribute__((always_inline)) inline void capture(protocol::Registers& registers) {
  static_assert(protocol::kSavedRegisters == std::array<unsigned, 6>{3, 6, 12, 13, 14, 15});
  asm volatile(
      "lea 0(%%rip), %%rax; mov %%rax, (%0); mov %%rsp, 8(%0); mov %%rbx, 16(%0);"
      "mov %%rbp, 24(%0); mov %%r12, 32(%0); mov %%r13, 40(%0); mov %%r14, 48(%0);"
      "mov %%r15, 56(%0)"
      :
      : "c"(&registers)
      : "rax", "memory");
}

// Returns whether a debugger should stop.
__attribute__((noinline)) bool ask_watcher(const Call& call, std::span<const uint8_t> bytes,
                                           Buffer& buffer, CallPath* path) {
  const SystemCalls system_call;
  if (!system_call) {
    tally(shared->sandboxed);
    ++path->questions;
    return false;
  }
  const Connection connection(system_call);
  Connection::Messages* messages = connection.messages();
  if (messages != nullptr) {
    messages->question.kind = protocol::Question::Kind::kBufferAtSink;
    protocol::BufferAtSink& facts = messages->question.buffer;
    for (size_t i = 0; call.sink[i] != '\0'; ++i) facts.sink[i] = call.sink[i];
    facts.named_sink = call.named_sink;
    facts.is_comparison = call.is_comparison;
    facts.buffer = reinterpret_cast<uint64_t>(bytes.data());
    facts.length = bytes.size();
    facts.near_misses = path->near_misses;
    facts.return_address = call.return_address;
    facts.stack_pointer = call.stack_pointer;
    capture(facts.registers);
  }
  if (messages == nullptr || !connection.exchange(messages->question, messages->verdict)) {
    tally(shared->unanswered);
    ++path->questions;
    return false;
  }
  const protocol::Verdict& verdict = messages->verdict;
  if (CallPath* added = path == &other_paths ? CallPath::add(call, verdict.path) : nullptr)
    path = added;
  // The path may have no room for more probes, but this buffer gets every one.
  const Probes probes(verdict.probes.data(), verdict.probe_count);
  buffer.note_known_leaks(probes);
  if (path != &other_paths) {
    for (const Probe& probe : probes) path->add_probe(probe);
  }
  // Only now, or other threads would pass unchecked while this one waits for the probes.
  ++path->questions;
  return verdict.should_stop;
}

__attribute__((noinline)) void examine(const Call& call, std::span<const uint8_t> bytes,
                                       CallPath& path) {
  Buffer buffer(bytes.data(), bytes.size());
  buffer.note_known_leaks(path.probes());
  const bool should_stop =
      is_worth_a_question(buffer, path) && ask_watcher(call, bytes, buffer, &path);
  buffer.count_known_leaks();
  if (should_stop) padlens_leak_found();
}

}  // namespace

__attribute__((flatten)) void inspect(const Call& call, const void* buffer, size_t size) {
  if (shared == nullptr) return;
  tally(shared->sink_calls);
  const auto* bytes = static_cast<const uint8_t*>(buffer);
  const bool is_small = size <= kWindow;
  const uint64_t ones = is_small ? candidates_in(bytes, size) : 0;
  // Programs compare text from countless places, so only what leaves gets first looks unprompted.
  if (size == 0 || (call.is_comparison && (is_small ? ones == 0 : !has_candidate(bytes, size))))
    return;
  CallPath* path = CallPath::find(call);
  // Nearly every small buffer of a clean program ends here.
  if (is_small && path != nullptr && (ones & path->probe_starts()) == 0 && weak_starts(ones) == 0 &&
      path->questions.load(std::memory_order_relaxed) >= kFirstLooks)
    return;
  examine(call, {bytes, size}, path != nullptr ? *path : other_paths);
}

bool may_read(const Call& call, const void* buffer, size_t size) {
  if (shared == nullptr) return false;
  const Readability readability = readability_of(buffer, size, call.readable_page);
  if (readability == Readability::kUnknown) tally(shared->sandboxed);
  return readability == Readability::kReadable;
}

void inspect_if_readable(const Call& call, const void* buffer, size_t size) {
  inspect(call, buffer, may_read(call, buffer, size) ? size : 0);
}

}  // namespace padlens::runtime
