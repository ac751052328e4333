// The blocks that glibc's malloc has handed out and not got back, read from its own bookkeeping.
// No symbol of libc is needed, as a core seldom comes with them.
//
// A heap is a row of chunks. Each starts with two words, and malloc returns the address after them:
//
//     | size of the previous, if that is free | size and flags | the block ... |
//
// So the sizes lead from the first chunk to the last, which is called the top. A flag in each says
// whether the one before is in use. Small chunks that were freed into a fast bin or a thread's
// cache keep that flag, so those lists are followed afterwards. A very large block is a mapping of
// its own.
#pragma once

#include "target/heap/address_bits.h"
#include "target/heap/allocator.h"

namespace padlens {

// The places where an allocator may keep its blocks and its own variables, in order of address.
struct WritableRanges {
  std::vector<AddressRange> heaps;
  std::vector<AddressRange> globals;
};

class GlibcHeap final : public Allocator {
 public:
  GlibcHeap(Memory& memory, const WritableRanges& ranges, Progress& progress);

  bool manages(uint64_t address) const override { return area_at(address) != nullptr; }
  std::optional<AddressRange> block_at(uint64_t address) const override;
  bool is_free(uint64_t address) const override;
  void prefetch(uint64_t address) const override;
  uint64_t bytes_in_use() const override { return bytes_in_use_; }
  uint64_t footprint(uint64_t size) const override;
  const std::vector<std::string>& problems() const override { return problems_; }
  void mark_reached(AddressRange block) override { area_at(block.begin)->reached.set(block.begin); }
  void for_each_unreached(const std::function<void(AddressRange)>& visit) const override;

 private:
  // A row of chunks. Its bitmaps go by the address that malloc returned.
  struct Area {
    AddressRange range;
    AddressBits in_use;
    mutable AddressBits reached;
    std::vector<uint64_t> large_blocks;
    uint64_t damaged_from = UINT64_MAX;
  };

  const Area* area_at(uint64_t address) const {
    if (last_ != nullptr && last_->range.contains(address)) return last_;
    const Area* area = find_by_address(areas_, address);
    if (area != nullptr) last_ = area;
    return area;
  }
  uint64_t size_field(uint64_t block) const { return memory_.word(block - word_); }
  AddressRange block_from(uint64_t start) const;
  void read_region(AddressRange range);
  std::optional<uint64_t> walk_chunks(uint64_t first_block, uint64_t end);
  void read_mapped_chunks(AddressRange range);
  void release_list(uint64_t block, uint64_t header, uint64_t chunk_size);
  void release_fast_bins(uint64_t top_pointer);
  void release_thread_cache(uint64_t cache);

  Memory& memory_;
  Progress& progress_;
  unsigned word_;
  std::vector<Area> areas_;
  mutable const Area* last_ = nullptr;
  std::vector<uint64_t> tops_;
  std::vector<uint64_t> arenas_;
  std::vector<uint64_t> cache_candidates_;
  uint64_t bytes_in_use_ = 0;
  std::vector<std::string> problems_;
};

}  // namespace padlens
