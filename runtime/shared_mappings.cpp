#include "shared_mappings.h"

#include <algorithm>

#include "inspect.h"
#include "real_functions.h"
#include "runtime.h"

namespace padlens::runtime {
namespace {

// These only spare the watcher questions about other memory, so a race does no harm.
struct SharedRange {
  std::atomic<uint64_t> begin;
  std::atomic<uint64_t> end;
};
std::array<SharedRange, 64> shared_ranges;
std::atomic<size_t> ranges_noted;

void inspect_all_mappings(const Caller& caller) {
  inspect_shared_mappings({.sink = "exit", .caller = caller}, 0, SIZE_MAX);
}

__attribute__((destructor)) void before_exit() { inspect_all_mappings(PADLENS_CALLER); }

}  // namespace

void note_mapping(uint64_t address, size_t size, long rights, long flags) {
  if ((flags & MAP_SHARED) == 0 || (rights & PROT_WRITE) == 0 || static_cast<long>(address) == -1)
    return;
  const auto is_same = [&](const SharedRange& range) {
    return range.begin == address && range.end >= address + size;
  };
  if (std::ranges::any_of(shared_ranges, is_same)) return;
  SharedRange& range = shared_ranges[ranges_noted++ % shared_ranges.size()];
  range.begin = address;
  range.end = address + size;
}

void inspect_shared_mappings(const Call& call, uint64_t address, size_t size) {
  const auto overlaps = [&](const SharedRange& range) {
    return address < range.end && range.begin < address + size;
  };
  if (shared != nullptr && ranges_noted != 0 &&
      (ranges_noted > shared_ranges.size() || std::ranges::any_of(shared_ranges, overlaps)))
    have_mappings_examined(call, address, size);
}

PADLENS_WRAPPER int wrap_msync(void* start, size_t size, int flags) {
  inspect_shared_mappings({.sink = "msync", .caller = PADLENS_CALLER},
                          reinterpret_cast<uint64_t>(start), size);
  return REAL(msync)(start, size, flags);
}
PADLENS_INTERPOSE(msync)

PADLENS_WRAPPER void* wrap_shmat(int segment, const void* wanted, int flags) noexcept {
  void* start = REAL(shmat)(segment, wanted, flags);
  note_mapping(reinterpret_cast<uint64_t>(start), 1, PROT_WRITE, MAP_SHARED);
  return start;
}
PADLENS_INTERPOSE(shmat)

// The segment's size is not at hand, so every mapping from there on is checked.
PADLENS_WRAPPER int wrap_shmdt(const void* start) noexcept {
  const auto address = reinterpret_cast<uint64_t>(start);
  inspect_shared_mappings({.sink = "shmdt", .caller = PADLENS_CALLER}, address, SIZE_MAX - address);
  return REAL(shmdt)(start);
}
PADLENS_INTERPOSE(shmdt)

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
PADLENS_WRAPPER void wrap__exit(int status) {
  inspect_all_mappings(PADLENS_CALLER);
  REAL(_exit)(status);
}
PADLENS_INTERPOSE(_exit)

}  // namespace padlens::runtime
