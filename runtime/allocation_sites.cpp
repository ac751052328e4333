#include "allocation_sites.h"

#include "connection.h"
#include "real_functions.h"

namespace padlens::runtime {
namespace {

// An entry of an open-addressed hash table. Its key is written last, and then nothing changes.
struct KnownCall {
  std::atomic<uint64_t> key;
  protocol::AllocationSite site;
};
constexpr uint64_t kTaken = 1;
constexpr unsigned kAddressBits = 48;
constexpr size_t kLongestSearch = 16;

std::array<KnownCall, 1 << 14> known_calls;

__attribute__((noinline)) const protocol::AllocationSite* learn(KnownCall& entry, uint64_t key,
                                                                protocol::AllocatorCall call) {
  uint64_t unused = 0;
  if (!entry.key.compare_exchange_strong(unused, kTaken)) return nullptr;
  if (!ask(protocol::Question::Kind::kAllocatorCall, entry.site,
           [&](protocol::Question& question) { question.allocator_call = call; }))
    entry.site = {.is_last = true};
  entry.key.store(key, std::memory_order_release);
  return &entry.site;
}

// Null if there is no room for it.
const protocol::AllocationSite* site_after(protocol::AllocatorCall call) {
  const uint64_t key = call.return_address ^ uint64_t{call.inner} << kAddressBits;
  const size_t start = key * 0x9e3779b97f4a7c15U >> 50;
  for (size_t step = 0; step < kLongestSearch; ++step) {
    KnownCall& entry = known_calls[(start + step) % known_calls.size()];
    const uint64_t found = entry.key.load(std::memory_order_acquire);
    if (found == key) return &entry.site;
    if (const auto* learned = found == 0 ? learn(entry, key, call) : nullptr) return learned;
  }
  return nullptr;
}

}  // namespace

Site site_of(Caller caller, bool is_small) {
  const Site unknown = is_small ? Site{0, protocol::kAnySmallSite}
                                : Site{protocol::kSmallWindow, protocol::kAnyLargeSite};
  for (uint16_t inner = unknown.number;;) {
    const protocol::AllocationSite* site = site_after({caller.return_address, inner});
    if (site == nullptr || site->number == 0) return unknown;
    if (site->is_last) return {site->phase, site->number};
    inner = site->number;
    caller = caller.next(site->step);
  }
}

void forget_unloaded_sites() {
  for (KnownCall& entry : known_calls) {
    const uint64_t key = entry.key;
    if (key > kTaken && !is_in_a_module(key % (uint64_t{1} << kAddressBits))) entry.key = kTaken;
  }
}

}  // namespace padlens::runtime
