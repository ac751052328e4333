#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace padlens {

// For a large block that is not yet touched: small pages cost a fault and a TLB entry each.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, start, size) != nullptr)
    madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

template <typename Container>
void reserve_large(Container& items, size_t count) {
  items.reserve(count);
  prefer_huge_pages(items.data(), count * sizeof(*items.data()));
}

}  // namespace padlens
