// Poisons fresh heap blocks. `new` comes through malloc.
#include <malloc.h>

#include <algorithm>
#include <cstring>

#include "runtime.h"

namespace padlens::runtime {
namespace {

// To the end of what the block can hold, as realloc may grow it into that with no move.
void* poisoned(void* block, size_t from) {
  if (block == nullptr || shared == nullptr) return block;
  const size_t usable = malloc_usable_size(block);
  tally(shared->allocations);
  if (usable > from + protocol::kHeapPoisonCap) tally(shared->capped_allocations);
  auto* at = static_cast<uint8_t*>(block) + from;
  for (size_t left = std::min(usable - std::min(from, usable), protocol::kHeapPoisonCap);
       left > 0;) {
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
}  // namespace padlens::runtime

using padlens::runtime::next;
using padlens::runtime::poisoned;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
PADLENS_EXPORT void* malloc(size_t size) noexcept {
  static decltype(&malloc) real;
  return poisoned(next(real, "malloc")(size), 0);
}

PADLENS_EXPORT void* realloc(void* block, size_t size) noexcept {
  static decltype(&realloc) real;
  const size_t kept = block != nullptr ? malloc_usable_size(block) : 0;
  return poisoned(next(real, "realloc")(block, size), kept);
}

PADLENS_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  static decltype(&aligned_alloc) real;
  return poisoned(next(real, "aligned_alloc")(alignment, size), 0);
}

PADLENS_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  static decltype(&memalign) real;
  return poisoned(next(real, "memalign")(alignment, size), 0);
}

PADLENS_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  static int (*real)(void**, size_t, size_t);
  const int error = next(real, "posix_memalign")(block, alignment, size);
  if (error == 0) poisoned(*block, 0);
  return error;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
