// Looks at a buffer on its way to a sink.
#include <emmintrin.h>
#include <sys/mman.h>
#include <unwind.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "runtime.h"

// A debugger keeps a breakpoint here.
PADLENS_EXPORT __attribute__((noinline)) void padlens_leak_found() { asm volatile("nop"); }

namespace padlens::runtime {
namespace {

using protocol::Probe;

constexpr size_t kPathDepth = 4;
constexpr size_t kSites = 8192;
constexpr size_t kLongestChain = 48;
constexpr uintptr_t kPage = 4096;

// How often one path may ask: unprompted, on weak signs, and on runs that chance cannot explain.
constexpr unsigned kFirstLooks = 2;
constexpr unsigned kWeakQuestions = 24;
constexpr unsigned kStrongQuestions = 200;
constexpr unsigned kFirstLooksInAll = 3000;
constexpr size_t kWindow = 64;
constexpr size_t kWeakRun = 5;
constexpr size_t kStrongRun = 9;

// Pages known to be readable, so that most buffers need no system call.
__attribute__((tls_model("initial-exec"))) thread_local std::array<uintptr_t, 16> readable_pages;
std::atomic<unsigned> first_looks;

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

// No longer than a strong one, which is all that matters.
size_t longest_run(const uint8_t* bytes, size_t size, std::atomic<uint64_t>& near_misses) {
  size_t longest = 0;
  for (size_t at = 0; at < size && longest < kStrongRun; at += kWindow - (kWeakRun - 1)) {
    for (uint64_t starts = weak_starts(candidates_in(bytes + at, std::min(size - at, kWindow)));
         starts != 0; starts &= starts - 1) {
      const size_t start = at + std::countr_zero(starts);
      const size_t run = shared->run_at(bytes + start, std::min(size - start, kStrongRun));
      longest = std::max(longest, run);
      // A count that a race loses does no harm, and a locked add would cost more than all else.
      if (run < kWeakRun)
        near_misses.store(near_misses.load(std::memory_order_relaxed) + 1,
                          std::memory_order_relaxed);
    }
  }
  return longest;
}

struct Unwinding {
  const uint64_t* return_slot;
  protocol::Caller* callers;
  size_t most;
  size_t count = 0;
};

size_t unwind(const Call& call, protocol::Caller* callers, size_t most) {
  Unwinding state{call.return_slot, callers, most};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& state = *static_cast<Unwinding*>(argument);
        const uint64_t stack_pointer = _Unwind_GetCFA(context);
        if (state.count == 0 && stack_pointer != reinterpret_cast<uint64_t>(state.return_slot + 1))
          return _URC_NO_REASON;
        protocol::Caller& caller = state.callers[state.count++];
        caller = {_Unwind_GetIP(context), stack_pointer};
        for (size_t i = 0; i < caller.registers.size(); ++i)
          caller.registers[i] = _Unwind_GetGR(context, protocol::kSavedRegisters[i]);
        return state.count < state.most ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &state);
  return state.count;
}

}  // namespace

// A call path is known again by its return addresses, read where the first unwind found them.
struct Outgoing::Site {
  unsigned part;
  size_t depth;
  std::array<uint32_t, kPathDepth> slots;
  std::array<uint64_t, kPathDepth> return_addresses;
  std::atomic<uint64_t> near_misses;
  std::atomic<uint64_t> probe_starts;  // A bit for each in the first window.
  std::atomic<unsigned> questions;
  std::atomic<unsigned> probes_claimed;
  std::atomic<unsigned> probe_count;
  std::array<Probe, protocol::kMostProbes> probes;

  static inline std::array<std::atomic<Site*>, 2 * kSites> index;

  static size_t place_for(const Call& call) {
    return ((*call.return_slot + call.part) * 0x9e3779b97f4a7c15U >> 40) % index.size();
  }

  // What nearly every small buffer of a clean program meets, from its candidates alone.
  bool is_quiet(uint64_t ones) const {
    return questions.load(std::memory_order_relaxed) >= kFirstLooks &&
           (ones & probe_starts.load(std::memory_order_relaxed)) == 0 && weak_starts(ones) == 0;
  }

  bool is_for(const Call& call) const {
    for (size_t i = 0; i < depth; ++i) {
      if (call.return_slot[slots[i]] != return_addresses[i]) return false;
    }
    return part == call.part;
  }

  void learn(const Call& call) {
    constexpr uint64_t kLargestFrames = 1 << 20;
    std::array<protocol::Caller, kPathDepth> callers{};
    const size_t count = unwind(call, callers.data(), callers.size());
    part = call.part;
    return_addresses[0] = *call.return_slot;
    for (depth = 1; depth < count; ++depth) {
      const uint64_t distance = callers[depth].stack_pointer - callers[0].stack_pointer;
      if (distance > kLargestFrames ||
          call.return_slot[distance / 8] != callers[depth].return_address)
        break;
      slots[depth] = distance / 8;
      return_addresses[depth] = callers[depth].return_address;
    }
  }

  void add(Probe probe) {
    if (probe.is_for_once)
      probe = {probe.offset, probe.length, probe.stride, 0, 0, 0, Probe::Mode::kTripwire};
    if (std::count(probes.begin(), probes.begin() + probe_count, probe) > 0) return;
    unsigned index = probe_count;
    // Whoever loses a race for the next place is asked again later.
    if (index >= probes.size() || !probes_claimed.compare_exchange_strong(index, index + 1)) return;
    probes[index] = probe;
    probe_count = index + 1;
    for (size_t at = probe.offset; at < kWindow; at += probe.stride != 0 ? probe.stride : kWindow)
      probe_starts |= uint64_t{1} << at;
  }
};

Outgoing::Site& Outgoing::site_for(const Call& call) {
  static std::array<Site, kSites> sites;
  static std::atomic<size_t> used;
  // Past this many paths to one call, they share a site.
  static Site crowd;
  const size_t start = Site::place_for(call);
  for (size_t step = 0; step < kLongestChain; ++step) {
    std::atomic<Site*>& place = Site::index[(start + step) % Site::index.size()];
    if (Site* site = place) {
      if (site->is_for(call) ||
          (step + 1 == kLongestChain && site->return_addresses[0] == *call.return_slot))
        return *site;
    } else if (const size_t number = used++; number < kSites) {
      run_aside([&] { sites[number].learn(call); });
      place = &sites[number];
      return sites[number];
    }
  }
  crowd.probes_claimed = protocol::kMostProbes;
  return crowd;
}

bool is_readable(const void* buffer, size_t size) {
  constexpr int kPopulateRead = 22;
  const auto address = reinterpret_cast<uintptr_t>(buffer);
  if (size == 0 || address < kPage || size > UINTPTR_MAX - address) return false;
  const uintptr_t first = address / kPage;
  const uintptr_t last = (address + size - 1) / kPage;
  const auto known = [](uintptr_t page) -> uintptr_t& {
    return readable_pages[page % readable_pages.size()];
  };
  if (last - first <= 1 && known(first) == first && known(last) == last) return true;
  const int saved_errno = errno;
  void* start = __builtin_bit_cast(void*, first* kPage);
  const size_t length = (last + 1 - first) * kPage;
  // Before Linux 5.14 only the mapping can be checked, not the right to read it.
  static const bool can_populate = madvise(nullptr, 0, kPopulateRead) == 0;
  const bool readable = madvise(start, length, can_populate ? kPopulateRead : MADV_WILLNEED) == 0;
  errno = saved_errno;
  if (readable) known(first) = first;
  if (readable) known(last) = last;
  return readable;
}

void Outgoing::unmap_copy() {
  const int saved_errno = errno;
  munmap(copy_, size_);
  errno = saved_errno;
}

void Outgoing::scrub(const Probe& probe, size_t at) {
  if (copy_ == nullptr) {
    const int saved_errno = errno;
    void* room = size_ <= small_copy_.size() ? small_copy_.data()
                                             : mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    if (room == MAP_FAILED) return;
    copy_ = static_cast<uint8_t*>(std::memcpy(room, original_, size_));
  }
  std::memset(copy_ + at, 0, probe.length);
  if (at > 0) copy_[at - 1] &= ~probe.bits_before;
  if (at + probe.length < size_) copy_[at + probe.length] &= ~probe.bits_after;
}

// Returns whether a tripwire fired on bytes that no probe explains.
bool Outgoing::apply_probes(const Site& site, std::array<uint16_t, protocol::kMostProbes>& findings,
                            size_t& finding_count) {
  const unsigned count = site.probe_count;
  for (const bool tripwires : {false, true}) {
    for (unsigned i = 0; i < count; ++i) {
      const Probe& probe = site.probes[i];
      if ((probe.mode == Probe::Mode::kTripwire) != tripwires ||
          (probe.buffer_size != 0 && probe.buffer_size != size_))
        continue;
      for (size_t at = probe.offset; at + probe.length <= size_;
           at += probe.stride != 0 ? probe.stride : size_) {
        if (original_[at] < 0x80 ||
            !probe.matches(*shared, tripwires ? static_cast<const uint8_t*>(data()) : original_,
                           reinterpret_cast<uint64_t>(original_), at))
          continue;
        if (tripwires) return true;
        scrub(probe, at);
        if (finding_count < findings.size() &&
            std::count(findings.begin(), findings.begin() + finding_count, probe.finding) == 0) {
          findings[finding_count++] = probe.finding;
        }
      }
    }
  }
  return false;
}

bool Outgoing::should_ask(Site& site, bool tripped) const {
  const unsigned asked = site.questions;
  if (asked < kFirstLooks && !is_scrubbed() && first_looks++ < kFirstLooksInAll) return true;
  const size_t run = longest_run(static_cast<const uint8_t*>(data()),
                                 std::min(size_, protocol::kExaminedBytes), site.near_misses);
  if (run >= kStrongRun && asked >= kStrongQuestions && !is_scrubbed()) tally(shared->unasked);
  return asked < (run >= kStrongRun            ? kStrongQuestions
                  : run >= kWeakRun || tripped ? kWeakQuestions
                                               : 0);
}

void Outgoing::inspect(const Call& call, const void* buffer, size_t size) {
  original_ = static_cast<const uint8_t*>(buffer);
  size_ = size;
  if (shared == nullptr || is_aside) return;
  tally(shared->sink_calls);
  const auto address = reinterpret_cast<uintptr_t>(buffer);
  const bool was_read = size != 0 && call.bytes_read != 0 &&
                        (address + size - 1) / kPage <= (address + call.bytes_read - 1) / kPage;
  if (!was_read && !is_readable(buffer, size)) return;
  // Programs compare text from countless places, so only what leaves gets its first looks
  // unprompted.
  const bool is_comparison = call.bytes_read != 0;
  if (size > kWindow) {
    if (!is_comparison || has_candidate(original_, size)) examine(call);
    return;
  }
  const uint64_t ones = candidates_in(original_, size);
  if (is_comparison && ones == 0) return;
  const Site* site = Site::index[Site::place_for(call)].load(std::memory_order_acquire);
  if (site == nullptr || !site->is_for(call) || !site->is_quiet(ones)) examine(call);
}

void Outgoing::examine(const Call& call) {
  Site& site = site_for(call);
  std::array<uint16_t, protocol::kMostProbes> findings;
  size_t finding_count = 0;
  bool should_stop = false;
  const auto consult = [&] {
    protocol::Question question{.kind = protocol::Question::Kind::kBufferAtSink,
                                .named_sink = call.named_sink,
                                .buffer = reinterpret_cast<uint64_t>(original_),
                                .length = size_,
                                .near_misses = site.near_misses};
    std::strncpy(question.sink.data(), call.sink, question.sink.size() - 1);
    question.caller_count = unwind(call, question.callers.data(), question.callers.size());
    if (protocol::Verdict verdict{}; ask(question, verdict)) {
      // The site may be full, but this buffer gets every probe.
      Site fresh{.probe_count = verdict.probe_count, .probes = verdict.probes};
      apply_probes(fresh, findings, finding_count);
      for (unsigned i = 0; i < verdict.probe_count; ++i) site.add(verdict.probes[i]);
      should_stop = verdict.should_stop;
    } else {
      tally(shared->unanswered);
    }
    // Only now, or other threads would pass unchecked while this one waits for the probes.
    ++site.questions;
  };
  if (should_ask(site, apply_probes(site, findings, finding_count))) run_aside(consult);
  for (size_t i = 0; i < finding_count; ++i)
    shared->counts[findings[i]].fetch_add(1, std::memory_order_relaxed);
  if (should_stop) padlens_leak_found();
}

}  // namespace padlens::runtime
