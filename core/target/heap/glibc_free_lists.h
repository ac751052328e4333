// The lists of small freed chunks that still look in use to their neighbours: an arena's fast bins,
// which 2.43 no longer has, and each thread's cache.
#pragma once

#include "target/heap/block_list.h"
#include "target/heap/glibc_chunks.h"

namespace padlens {

class GlibcFreeLists {
 public:
  GlibcFreeLists(Memory& memory, const GlibcChunks& chunks, BlockList& blocks);

  // `top_pointer` is where an arena keeps the address of its top chunk.
  void release_fast_bins(uint64_t top_pointer);
  // A thread's cache is itself a block. It is recognised by its size, and then by its content.
  bool has_size_of_cache(uint64_t usable) const {
    return std::ranges::any_of(cache_sizes_,
                               [&](uint64_t size) { return usable - size <= chunks_.leftover(); });
  }
  bool release_if_cache(uint64_t block);

 private:
  struct CacheLayout {
    uint64_t bins;
    uint64_t counter_size;
    bool counts_down;
  };

  // Up to 2.29, up to 2.41, and later.
  static constexpr std::array<CacheLayout, 3> kCacheLayouts{
      {{64, 1, false}, {64, 2, false}, {76, 2, true}}};

  std::optional<HeapBlock> chunk_of_bin(uint64_t block, uint64_t bin) const;
  void release_list(uint64_t link, uint64_t link_offset, uint64_t bin);
  bool is_cache(uint64_t block, const CacheLayout& layout);

  Memory& memory_;
  const GlibcChunks& chunks_;
  BlockList& blocks_;
  std::array<uint64_t, kCacheLayouts.size()> cache_sizes_{};
};

}  // namespace padlens
