#include "mappings.h"

#include <algorithm>

#include "real_functions.h"
#include "runtime.h"
#include "shared_mappings.h"
#include "slot_pages.h"
#include "stub_area.h"

// glibc's record of the program break. It is null until the first call of brk.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void* __curbrk;

namespace padlens::runtime {
namespace {

// Past every address, once a part of the heap may no longer be readable.
std::atomic<uintptr_t> plain_heap_start = UINTPTR_MAX;

uintptr_t current_break() {
  return reinterpret_cast<uintptr_t>(std::atomic_ref(__curbrk).load(std::memory_order_relaxed));
}

void before_changing(const void* start, size_t size) {
  const auto address = reinterpret_cast<uintptr_t>(start);
  if (address < current_break() && address + size > plain_heap_start)
    plain_heap_start = UINTPTR_MAX;
  give_way(address, size);
}

void before_mapping(const void* start, size_t size) {
  if (start != nullptr) before_changing(start, size);
}

void before_remapping(void* start, size_t old_size, size_t size, int flags, void* new_start) {
  before_changing(start, (flags & MREMAP_MAYMOVE) != 0 ? old_size : std::max(old_size, size));
  if ((flags & MREMAP_FIXED) != 0) before_changing(new_start, size);
}

// The kernel keeps a page free above the break.
void before_moving_break(intptr_t by) {
  if (by <= 0) return;
  give_way(reinterpret_cast<uintptr_t>(REAL(sbrk)(0)), by + (2L * getpagesize()));
}

}  // namespace

void note_start_of_heap(uintptr_t program_break) { plain_heap_start = program_break; }

bool is_in_plain_heap(uintptr_t address, size_t size) {
  return address >= plain_heap_start.load(std::memory_order_relaxed) &&
         address + size <= current_break();
}

void before_mapping_call(long number, const std::array<long, 6>& arguments) {
  const auto* start = __builtin_bit_cast(const void*, arguments[0]);
  if (number == SYS_mmap) before_mapping(start, arguments[1]);
  if (number == SYS_munmap || number == SYS_mprotect) before_changing(start, arguments[1]);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MAPPING(name)                                                                          \
  PADLENS_WRAPPER void* wrap_##name(void* start, size_t size, int rights, int flags, int file, \
                                    off_t offset) noexcept {                                   \
    before_mapping(start, size);                                                               \
    void* mapped = REAL(name)(start, size, rights, flags, file, offset);                       \
    note_mapping(reinterpret_cast<uint64_t>(mapped), size, rights, flags);                     \
    return mapped;                                                                             \
  }                                                                                            \
  PADLENS_INTERPOSE(name)
// NOLINTEND(bugprone-macro-parentheses)
MAPPING(mmap)
MAPPING(mmap64)

PADLENS_WRAPPER int wrap_munmap(void* start, size_t size) noexcept {
  inspect_shared_mappings({.sink = "munmap", .caller = PADLENS_CALLER},
                          reinterpret_cast<uint64_t>(start), size);
  before_changing(start, size);
  return REAL(munmap)(start, size);
}
PADLENS_INTERPOSE(munmap)

PADLENS_WRAPPER int wrap_mprotect(void* start, size_t size, int rights) noexcept {
  if ((rights & PROT_READ) == 0) before_changing(start, size);
  return REAL(mprotect)(start, size, rights);
}
PADLENS_INTERPOSE(mprotect)

PADLENS_WRAPPER void* wrap_mremap(void* start, size_t old_size, size_t size, int flags,
                                  void* new_start) noexcept {
  before_remapping(start, old_size, size, flags, new_start);
  return REAL(mremap)(start, old_size, size, flags, new_start);
}
PADLENS_INTERPOSE(mremap)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LIMITING(name, Limit)                                                                  \
  PADLENS_WRAPPER int wrap_##name(__rlimit_resource_t resource, const Limit* limit) noexcept { \
    if (resource == RLIMIT_AS) release_unused_stub_area();                                     \
    return REAL(name)(resource, limit);                                                        \
  }                                                                                            \
  PADLENS_INTERPOSE(name)
// NOLINTEND(bugprone-macro-parentheses)
LIMITING(setrlimit, rlimit)
LIMITING(setrlimit64, rlimit64)

PADLENS_WRAPPER void* wrap_sbrk(intptr_t by) noexcept {
  before_moving_break(by);
  return REAL(sbrk)(by);
}
PADLENS_INTERPOSE(sbrk)

PADLENS_WRAPPER int wrap_brk(void* end) noexcept {
  before_moving_break(static_cast<char*>(end) - static_cast<char*>(REAL(sbrk)(0)));
  return REAL(brk)(end);
}
PADLENS_INTERPOSE(brk)

}  // namespace padlens::runtime
