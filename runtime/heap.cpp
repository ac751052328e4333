#include "heap.h"

#include <algorithm>

#include "allocation_sites.h"
#include "real_functions.h"
#include "runtime.h"
#include "system_calls.h"

namespace padlens::runtime {
namespace {

// An allocator need not define malloc_usable_size, and glibc's would then misread its blocks.
bool has_usable_size = false;

std::atomic<size_t> extra_poison_laid;

// How much of `size` bytes may get poison. Pages that the program would never have touched are
// committed by it, so what goes beyond the least has a budget: an eighth of the program's memory.
size_t affordable(size_t size) {
  constexpr size_t kLeastBudget = 8 << 20;
  if (size <= protocol::kLeastHeapPoison) return size;
  const SystemCalls system_call;
  rusage usage{};
  if (system_call) system_call(SYS_getrusage, RUSAGE_SELF, &usage);
  const size_t budget = std::max<size_t>(kLeastBudget, usage.ru_maxrss * 1024 / 8);
  const size_t left = budget - std::min<size_t>(budget, extra_poison_laid);
  const size_t wanted = size - protocol::kLeastHeapPoison;
  // A block that is too large anyway leaves most of the budget to others.
  const size_t extra = wanted <= left ? wanted : left / 4;
  extra_poison_laid += extra;
  if (extra < wanted) tally(shared->capped_allocations);
  return protocol::kLeastHeapPoison + extra;
}

// Hints that earlier blocks left inside this one would hide its start.
void note_block(uintptr_t address, size_t from, size_t end, uint16_t site) {
  using protocol::kHintCount, protocol::kHintGranule;
  const size_t first = (address + from) / kHintGranule;
  const size_t count = std::min(((address + end) / kHintGranule) - first, kHintCount);
  const size_t before_wrap = std::min(count, kHintCount - (first % kHintCount));
  std::fill_n(&block_hints[first % kHintCount], before_wrap, 0);
  std::fill_n(block_hints.data(), count - before_wrap, 0);
  block_hints[address / kHintGranule % kHintCount] =
      site | (address % kHintGranule != 0 ? protocol::kStartsHalfway : 0);
}

// Poisons from `from` on. Where the allocator tells, it goes on past `size` to the end of the
// block, since realloc may later grow the block into that with no move.
void* poisoned(const Caller& caller, void* block, size_t from, size_t size, bool may_grow = true) {
  if (block == nullptr || shared == nullptr) return block;
  size_t end = may_grow && has_usable_size ? REAL(malloc_usable_size)(block) : size;
  tally(shared->allocations);
  if (from >= end) return block;
  const bool is_small = end <= protocol::kSmallWindow;
  const Site site = site_of(caller, is_small);
  end = from + affordable(end - from);
  note_block(reinterpret_cast<uintptr_t>(block), from, end, site.number);
  for (size_t at = from; at < end;) {
    const size_t in_window = at % protocol::kLargeWindow;
    size_t count = std::min(end - at, protocol::kLargeWindow - in_window);
    // A size that the compiler can bound becomes `rep movs`, which is slow for small blocks.
    asm("" : "+r"(count));
    std::memcpy(static_cast<uint8_t*>(block) + at, &shared->table[site.phase + in_window], count);
    at += count;
  }
  return block;
}

// jemalloc, tcmalloc and mimalloc define `operator new`, which then bypasses their malloc. Any
// other either calls malloc, or is the program's own and may promise what a block holds.
// clang-format off
#define PADLENS_NEW_OPERATORS(X)                                                       \
  X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t)                      \
  X(_ZnwmSt11align_val_t) X(_ZnamSt11align_val_t)                                      \
  X(_ZnwmSt11align_val_tRKSt9nothrow_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
// clang-format on

class NewOperator {
 public:
  void* operator()(const char* symbol, const Caller& caller, size_t size, long second, long third) {
    if (real_ == nullptr) [[unlikely]] {
      void* found = find_export(symbol);
      is_allocators_ = is_same_module(found, real_function(Real::malloc));
      real_ = found;
    }
    const auto real = reinterpret_cast<void* (*)(size_t, long, long)>(real_.load());
    if (!is_allocators_) return real(size, second, third);
    // tcmalloc's malloc_usable_size itself calls this.
    return poisoned(caller, real(size, second, third), 0, size, false);
  }

 private:
  std::atomic<void*> real_;
  std::atomic<bool> is_allocators_;
};

}  // namespace

std::array<uint16_t, protocol::kHintCount> block_hints;

void start_heap(protocol::ModulesLoaded& facts) {
  has_usable_size = std::ranges::all_of(
      std::array{Real::malloc, Real::realloc, Real::aligned_alloc, Real::memalign,
                 Real::posix_memalign},
      [](Real function) {
        return is_same_module(real_function(function), real_function(Real::malloc_usable_size));
      });
  // Only the main program comes before us, and find_export passes over our own definition.
  facts.malloc_is_replaced = find_export("malloc") != real_function(Real::malloc);
}

// A C++ library that is opened later may bring its own, and must bind to that as it would alone.
void withdraw_unneeded_operators() {
#define PADLENS_NAME(name) #name,
  for (const char* symbol : {PADLENS_NEW_OPERATORS(PADLENS_NAME)}) {
    if (find_export(symbol) == nullptr) withdraw_export(symbol);
  }
#undef PADLENS_NAME
}

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier)
#define NEW_OPERATOR(symbol)                                                  \
  PADLENS_WRAPPER void* wrap_##symbol(size_t size, long second, long third) { \
    static constinit NewOperator allocate;                                    \
    return allocate(#symbol, PADLENS_CALLER, size, second, third);            \
  }                                                                           \
  PADLENS_INTERPOSE(symbol)
PADLENS_NEW_OPERATORS(NEW_OPERATOR)
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier)

PADLENS_WRAPPER void* wrap_malloc(size_t size) noexcept {
  return poisoned(PADLENS_CALLER, REAL(malloc)(size), 0, size);
}
PADLENS_INTERPOSE(malloc)

PADLENS_WRAPPER void* wrap_calloc(size_t count, size_t size) noexcept {
  const auto real = REAL(calloc);
  if (real == nullptr) return nullptr;  // See find_real_functions.
  auto* block = static_cast<uint8_t*>(real(count, size));
  // An allocator's calloc may call its malloc, and count on that block still being zero.
  if (block != nullptr && count * size != 0 && block[0] != 0) std::memset(block, 0, count * size);
  return block;
}
PADLENS_INTERPOSE(calloc)

PADLENS_WRAPPER void* wrap_realloc(void* block, size_t size) noexcept {
  // With no way to know the old size, any byte of the new block may be one that was kept.
  const size_t kept = block == nullptr  ? 0
                      : has_usable_size ? REAL(malloc_usable_size)(block)
                                        : size;
  return poisoned(PADLENS_CALLER, REAL(realloc)(block, size), kept, size);
}
PADLENS_INTERPOSE(realloc)

PADLENS_WRAPPER void* wrap_aligned_alloc(size_t alignment, size_t size) noexcept {
  return poisoned(PADLENS_CALLER, REAL(aligned_alloc)(alignment, size), 0, size);
}
PADLENS_INTERPOSE(aligned_alloc)

PADLENS_WRAPPER void* wrap_memalign(size_t alignment, size_t size) noexcept {
  return poisoned(PADLENS_CALLER, REAL(memalign)(alignment, size), 0, size);
}
PADLENS_INTERPOSE(memalign)

PADLENS_WRAPPER int wrap_posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int error = REAL(posix_memalign)(block, alignment, size);
  if (error == 0) poisoned(PADLENS_CALLER, *block, 0, size);
  return error;
}
PADLENS_INTERPOSE(posix_memalign)

}  // namespace padlens::runtime
