// Only the watcher knows types, and a question to it costs as much as a thousand calls of a sink.
// So this file decides which buffers are worth one:
//
//   - the first few on each call path, from which the watcher learns where the holes are;
//   - one in which such a hole holds only poison symbols (a tripwire);
//   - one with a run of poison, which the table's recurrence shows with no look-up;
//   - ever more rarely, one with three bytes in a row that may be poison.
//
// Each leak that the watcher proves comes back as probes. They count its repeats, and the bytes
// that they explain raise no further question.
#include "inspect.h"

#include <algorithm>
#include <bit>
#include <optional>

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
constexpr size_t kShortRun = 3;
constexpr size_t kWeakRun = 5;
constexpr size_t kStrongRun = 9;

std::atomic<unsigned> first_looks;
// Keeps the counts of the calls that have no path of their own yet, or found no room for one.
constinit CallPath other_paths{};

// A bit for each of up to 64 bytes that may be poison. Every symbol has its top bit set and is not
// 0xff, so text and small numbers of either sign pass at once.
uint64_t candidates_in(const uint8_t* bytes, size_t size) {
  constexpr size_t kBlock = 16;
  const auto block_at = [&](size_t at) { return below_minus_one(bytes + at) << at; };
  uint64_t ones = 0;
  if (size < kBlock) {
    for (size_t at = 0; at < size; ++at)
      ones |= uint64_t{static_cast<int8_t>(bytes[at]) < -1} << at;
    return ones;
  }
  for (size_t at = 0; at + kBlock < size; at += kBlock) ones |= block_at(at);
  return ones | block_at(size - kBlock);
}

// Of those, the ones that start `count` in a row.
uint64_t row_starts(uint64_t ones, size_t count) {
  uint64_t starts = ones;
  for (size_t shift = 1; shift < count; ++shift) starts &= ones >> shift;
  return starts;
}

// Where in a buffer there may be poison, and how many bytes of it follow the table.
struct Sign {
  size_t offset = 0;
  size_t length = 0;
};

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

  std::optional<size_t> tripped_wire(Probes probes) const {
    for (const Probe& wire : probes) {
      if (wire.mode != Probe::Mode::kTripwire) continue;
      for (size_t at = 0; (at = next_match(wire, at, size_)) < size_; ++at) {
        if (explained_end(probes, at, at + wire.length) == 0) return at;
      }
    }
    return std::nullopt;
  }

  // The first run from `from` on that has `Least` bytes and that no probe explains.
  template <size_t Least>
  Sign first_run(Probes probes, size_t from, std::atomic<uint64_t>& near_misses) const {
    size_t explained = 0;
    for (size_t at = from; at < size_; at += kWindow - (Least - 1)) {
      for (uint64_t starts =
               row_starts(candidates_in(bytes_ + at, std::min(size_ - at, kWindow)), Least);
           starts != 0; starts &= starts - 1) {
        const size_t start = at + std::countr_zero(starts);
        if (start < explained) continue;
        explained = explained_end(probes, start, start + Least);
        if (explained != 0) continue;
        const size_t run = shared->run_at(bytes_ + start, std::min(size_ - start, kStrongRun));
        if (run >= Least) return {start, run};
        // A count that a race loses does no harm, and a locked add would cost more than all else.
        if constexpr (Least >= kWeakRun)
          near_misses.store(
              near_misses.load(std::memory_order_relaxed) + (1U << (Least - kWeakRun)),
              std::memory_order_relaxed);
      }
    }
    return {};
  }

 private:
  // The first offset in [from, to) at which the probe matches, or else the buffer's size.
  size_t next_match(const Probe& probe, size_t from, size_t to) const {
    const size_t stride = probe.stride != 0 ? probe.stride : size_;
    size_t at = probe.offset;
    if (at < from) at += (from - at + stride - 1) / stride * stride;
    for (; at < to && at + probe.length <= size_; at += stride) {
      if (bytes_[at] >= 0x80 && probe.matches(*shared, bytes_, at)) return at;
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

bool is_frequent(const Call& call) {
  return call.use == protocol::Use::kCompared || call.use == protocol::Use::kHashed;
}

// The offset that the watcher should look at. Nothing if the buffer is not worth a question.
std::optional<size_t> place_to_examine(const Call& call, const Buffer& buffer, CallPath& path) {
  const unsigned asked = path.questions;
  const bool wants_first_look = &path == &other_paths || asked < kFirstLooks;
  if (wants_first_look && !buffer.has_known_leak() && first_looks < kFirstLooksInAll) {
    ++first_looks;
    return 0;
  }
  if (asked >= kStrongQuestions && buffer.has_known_leak()) return std::nullopt;
  const Probes probes = path.probes();
  if (asked >= kWeakQuestions) {
    const Sign strong = buffer.first_run<kStrongRun>(probes, 0, path.near_misses);
    if (strong.length != 0 && asked >= kStrongQuestions) tally(shared->unasked);
    return strong.length != 0 && asked < kStrongQuestions ? std::optional(strong.offset)
                                                          : std::nullopt;
  }
  if (const Sign weak = buffer.first_run<kWeakRun>(probes, 0, path.near_misses); weak.length != 0)
    return weak.offset;
  if (const std::optional<size_t> wire = buffer.tripped_wire(probes)) return wire;
  const Sign faint =
      is_frequent(call) ? Sign() : buffer.first_run<kShortRun>(probes, 0, path.near_misses);
  if (faint.length == 0) return std::nullopt;
  const uint64_t count = path.short_signs.load(std::memory_order_relaxed) + 1;
  path.short_signs.store(count, std::memory_order_relaxed);
  const bool is_power_of_four = std::has_single_bit(count) && std::countr_zero(count) % 2 == 0;
  return is_power_of_four ? std::optional(faint.offset) : std::nullopt;
}

// What one question shows the watcher.
struct Subject {
  protocol::Question::Kind kind;
  uint64_t address;
  size_t size;
  size_t examined_from;
  uint64_t near_misses;
};

// Gives `use` the verdict, if one comes. Returns whether a debugger should stop.
template <typename Use>
__attribute__((noinline)) bool ask_watcher(const Call& call, const Subject& subject,
                                           const Use& use) {
  const SystemCalls system_call;
  if (!system_call) {
    tally(shared->sandboxed);
    return false;
  }
  const Connection connection(system_call);
  Connection::Messages* messages = connection.messages();
  if (messages != nullptr) {
    messages->question.kind = subject.kind;
    protocol::BufferAtSink& facts = messages->question.buffer;
    for (size_t i = 0; call.sink[i] != '\0'; ++i) facts.sink[i] = call.sink[i];
    facts.named_sink = call.named_sink;
    facts.use = call.use;
    facts.buffer = subject.address;
    facts.length = subject.size;
    facts.examined_from = subject.examined_from;
    facts.near_misses = subject.near_misses;
    facts.return_address = call.caller.return_address;
    facts.stack_pointer = call.caller.stack_pointer;
    capture(facts.registers);
  }
  if (messages == nullptr || !connection.exchange(messages->question, messages->verdict)) {
    tally(shared->unanswered);
    return false;
  }
  use(messages->verdict);
  return messages->verdict.should_stop;
}

__attribute__((noinline)) void examine(const Call& call, std::span<const uint8_t> bytes,
                                       CallPath* path) {
  Buffer buffer(bytes.data(), bytes.size());
  buffer.note_known_leaks(path->probes());
  const auto take_verdict = [&](const protocol::Verdict& verdict) {
    if (CallPath* added = path == &other_paths ? CallPath::add(call, verdict.path) : nullptr)
      path = added;
    // The path may have no room for more probes, but this buffer gets every one.
    const Probes probes(verdict.probes.data(), verdict.probe_count);
    buffer.note_known_leaks(probes);
    if (path == &other_paths) return;
    for (const Probe& probe : probes) path->add_probe(probe);
    path->is_internal = verdict.is_internal;
  };
  bool should_stop = false;
  std::optional<size_t> place = place_to_examine(call, buffer, *path);
  // A long buffer gets a question for each of its first few parts that hold poison.
  constexpr unsigned kMostParts = 4;
  for (unsigned parts = 0; place && parts < kMostParts; ++parts) {
    constexpr size_t kHalf = protocol::kExaminedBytes / 2;
    const size_t from = *place < kHalf ? 0 : (*place - (kHalf / 2)) / kHalf * kHalf;
    should_stop |= ask_watcher(
        call,
        {protocol::Question::Kind::kBufferAtSink, reinterpret_cast<uint64_t>(bytes.data()),
         bytes.size(), from, path->near_misses},
        take_verdict);
    // Only now, or other threads would pass unchecked while this one waits for the probes.
    ++path->questions;
    const size_t rest = from + protocol::kExaminedBytes - kStrongRun;
    if (rest + kStrongRun >= bytes.size()) break;
    Sign next = buffer.first_run<kStrongRun>(path->probes(), rest, path->near_misses);
    if (next.length == 0 && path->questions < kWeakQuestions)
      next = buffer.first_run<kWeakRun>(path->probes(), rest, path->near_misses);
    place = next.length != 0 ? std::optional(next.offset) : std::nullopt;
  }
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
  // Programs compare and hash text from countless places, so only what leaves gets first looks
  // unprompted.
  if (size == 0 || (is_frequent(call) && (is_small ? ones == 0 : !has_candidate(bytes, size))))
    return;
  CallPath* path = CallPath::find(call);
  // Nearly every small buffer of a clean program ends here.
  if (is_small && path != nullptr && (ones & path->probe_starts()) == 0 &&
      row_starts(ones, is_frequent(call) ? kWeakRun : kShortRun) == 0 &&
      path->questions.load(std::memory_order_relaxed) >= kFirstLooks)
    return;
  if (path == nullptr || !path->is_internal)
    examine(call, {bytes, size}, path != nullptr ? path : &other_paths);
}

void have_mappings_examined(const Call& call, uint64_t address, size_t size) {
  tally(shared->sink_calls);
  if (ask_watcher(call, {protocol::Question::Kind::kMappingsAtSink, address, size},
                  [](const protocol::Verdict& /*verdict*/) {}))
    padlens_leak_found();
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
