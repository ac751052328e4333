// The library that `leaks` preloads. It may run in any thread or signal handler, before main or
// after fork, so it takes no lock and never calls malloc for itself.
#pragma once

#include <dlfcn.h>

#include "protocol.h"

#define PADLENS_EXPORT extern "C" __attribute__((visibility("default")))

namespace padlens::runtime {

// Null until the runtime has started, and for good if it was loaded with no watcher.
extern protocol::Shared* shared;

// The definition that ours hides.
template <typename Function>
Function* next(Function*& known, const char* name) {
  if (known == nullptr) known = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  return known;
}

// Counters that only say "some" stop early, so that threads do not fight for their line.
inline void tally(std::atomic<uint64_t>& counter) {
  constexpr uint64_t kEnough = 100'000;
  if (counter.load(std::memory_order_relaxed) < kEnough)
    counter.fetch_add(1, std::memory_order_relaxed);
}

bool ask(protocol::Question& question, protocol::Verdict& verdict);

// Runs `work` on a stack of our own, as the caller's may be a signal handler's small one. Signals
// wait meanwhile, so that no handler's buffer goes out unseen.
void run_aside(void (*work)(void*), void* argument);
template <typename Work>
void run_aside(Work work) {
  run_aside([](void* self) { (*static_cast<Work*>(self))(); }, &work);
}
// The unwinder calls sinks too.
extern __attribute__((tls_model("initial-exec"))) constinit thread_local bool is_aside;

// Where a sink was called from: the address of the return address of its wrapper.
struct Call {
  const char* sink;
  const uint64_t* return_slot;
  unsigned part = 0;
  uint32_t named_sink = 0;
  size_t bytes_read = 0;  // By the sink already, so that their pages need no check.
};

// A buffer on its way to a sink, with zeros in place of the bytes that are proven to be poison.
class Outgoing {
 public:
  Outgoing() = default;
  Outgoing(const Call& call, const void* buffer, size_t size) { inspect(call, buffer, size); }
  Outgoing(const Outgoing&) = delete;
  Outgoing& operator=(const Outgoing&) = delete;
  ~Outgoing() {
    if (copy_ != nullptr && copy_ != small_copy_.data()) unmap_copy();
  }

  void inspect(const Call& call, const void* buffer, size_t size);
  const void* data() const { return copy_ != nullptr ? copy_ : original_; }
  bool is_scrubbed() const { return copy_ != nullptr; }

 private:
  struct Site;

  static Site& site_for(const Call& call);
  bool apply_probes(const Site& site, std::array<uint16_t, protocol::kMostProbes>& findings,
                    size_t& finding_count);
  void examine(const Call& call);
  void unmap_copy();
  bool should_ask(Site& site, bool tripped) const;
  void scrub(const protocol::Probe& probe, size_t at);

  const uint8_t* original_ = nullptr;
  size_t size_ = 0;
  uint8_t* copy_ = nullptr;
  std::array<uint8_t, 256> small_copy_;
};

bool is_readable(const void* buffer, size_t size);

}  // namespace padlens::runtime

extern "C" void padlens_named_sink_entry();
