#include "heap.h"

#include <algorithm>

#include "real_functions.h"
#include "runtime.h"

namespace padlens::runtime {
namespace {

// An allocator need not define malloc_usable_size, and glibc's would then misread its blocks.
bool has_usable_size = false;

// Poisons from `from` on. Where the allocator tells, it goes on past `size` to the end of the
// block, since realloc may later grow the block into that with no move.
void* poisoned(void* block, size_t from, size_t size) {
  if (block == nullptr || shared == nullptr) return block;
  const size_t end = has_usable_size ? REAL(malloc_usable_size)(block) : size;
  tally(shared->allocations);
  if (end > from + protocol::kHeapPoisonCap) tally(shared->capped_allocations);
  auto* at = static_cast<uint8_t*>(block) + from;
  for (size_t left = std::min(end - std::min(from, end), protocol::kHeapPoisonCap); left > 0;) {
    const size_t phase = reinterpret_cast<uintptr_t>(at) % protocol::kHeapPeriod;
    size_t count = std::min(left, protocol::kHeapPeriod - phase);
    // A size that the compiler can bound becomes `rep movs`, which is slow for small blocks.
    asm("" : "+r"(count));
    std::memcpy(at, &shared->table[phase], count);
    at += count;
    left -= count;
  }
  return block;
}

}  // namespace

bool start_heap() {
  has_usable_size = std::ranges::all_of(
      std::array{Real::malloc, Real::realloc, Real::aligned_alloc, Real::memalign,
                 Real::posix_memalign},
      [](Real function) {
        return is_same_module(real_function(function), real_function(Real::malloc_usable_size));
      });
  // Only the main program comes before us, and find_export passes over our own definition.
  const void* first = find_export("malloc");
  return first == real_function(Real::malloc);
}

PADLENS_WRAPPER void* wrap_malloc(size_t size) noexcept {
  return poisoned(REAL(malloc)(size), 0, size);
}
PADLENS_INTERPOSE(malloc)

PADLENS_WRAPPER void* wrap_calloc(size_t count, size_t size) noexcept {
  const auto real = REAL(calloc);
  if (real == nullptr) return nullptr;  // See find_real_functions.
  auto* block = static_cast<uint8_t*>(real(count, size));
  // An allocator's calloc may call its malloc, and count on that block still being zero.
  if (block != nullptr && count * size != 0 && block[0] != 0)
    std::memset(block, 0, std::min(count * size, protocol::kHeapPoisonCap));
  return block;
}
PADLENS_INTERPOSE(calloc)

PADLENS_WRAPPER void* wrap_realloc(void* block, size_t size) noexcept {
  // With no way to know the old size, any byte of the new block may be one that was kept.
  const size_t kept = block == nullptr  ? 0
                      : has_usable_size ? REAL(malloc_usable_size)(block)
                                        : size;
  return poisoned(REAL(realloc)(block, size), kept, size);
}
PADLENS_INTERPOSE(realloc)

PADLENS_WRAPPER void* wrap_aligned_alloc(size_t alignment, size_t size) noexcept {
  return poisoned(REAL(aligned_alloc)(alignment, size), 0, size);
}
PADLENS_INTERPOSE(aligned_alloc)

PADLENS_WRAPPER void* wrap_memalign(size_t alignment, size_t size) noexcept {
  return poisoned(REAL(memalign)(alignment, size), 0, size);
}
PADLENS_INTERPOSE(memalign)

PADLENS_WRAPPER int wrap_posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int error = REAL(posix_memalign)(block, alignment, size);
  if (error == 0) poisoned(*block, 0, size);
  return error;
}
PADLENS_INTERPOSE(posix_memalign)

}  // namespace padlens::runtime
