// The blocks that glibc's malloc has handed out and not got back, read from its own bookkeeping.
// No symbol of libc is needed, as a core seldom comes with them.
#pragma once

#include "target/heap/address_bits.h"

namespace padlens {

class GlibcHeap {
 public:
  GlibcHeap(Image& image, AddressSpace& space, Program& program, Progress& progress);

  // Whether malloc manages this address, in use or not.
  bool manages(uint64_t address) const { return area_at(address) != nullptr; }
  // The usable bytes of the block in use that holds `address`.
  std::optional<AddressRange> block_at(uint64_t address) const;
  void prefetch(uint64_t address) const {
    if (last_ == nullptr) return;
    last_->in_use.prefetch(address);
    last_->reached.prefetch(address);
  }
  void mark_reached(AddressRange block) { area_at(block.begin)->reached.set(block.begin); }

  template <typename Visit>
  void for_each_unreached(const Visit& visit) const {
    for (const Area& area : areas_) {
      area.in_use.for_each_not_in(area.reached, [&](uint64_t start) { visit(block_from(start)); });
    }
  }

  uint64_t bytes_in_use() const { return bytes_in_use_; }
  const std::vector<std::string>& problems() const { return problems_; }
  // What malloc takes for a request of this size.
  static uint64_t footprint(uint64_t size, unsigned word) {
    return std::max<uint64_t>(round_up(size + word, 16), uint64_t{4} * word);
  }

 private:
  // By the address that malloc returned.
  struct Area {
    AddressRange range;
    AddressBits in_use;
    mutable AddressBits reached;
    std::vector<uint64_t> large_blocks;
  };

  const Area* area_at(uint64_t address) const {
    if (last_ != nullptr && last_->range.contains(address)) return last_;
    const auto after = std::ranges::upper_bound(areas_, address, {},
                                                [](const Area& area) { return area.range.begin; });
    return after != areas_.begin() && after[-1].range.contains(address) ? last_ = &after[-1]
                                                                        : nullptr;
  }
  uint64_t size_field(uint64_t block) const { return image_.word(block - word_); }
  AddressRange block_from(uint64_t start) const;
  void read_region(AddressRange range, Program& program);
  std::optional<uint64_t> walk_chunks(uint64_t first_block, uint64_t end);
  void read_mapped_chunks(AddressRange range);
  void release_list(uint64_t block, uint64_t header, uint64_t chunk_size);
  void release_fast_bins(uint64_t top_pointer);
  void release_thread_cache(uint64_t cache);

  Image& image_;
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
