#include "target/heap/block_list.h"

#include "support/error.h"
#include "support/huge_pages.h"
#include "support/limits.h"

namespace padlens {

void BlockList::open_area(AddressRange range, uint64_t alignment, const Allocator& allocator) {
  open_ = {.range = range,
           .shift = static_cast<unsigned>(std::countr_zero(alignment)),
           .allocator = &allocator,
           .first_number = static_cast<uint32_t>(entries_.size())};
  const size_t cell_count = (open_.place_of(range.end) / 32) + 1;
  reserve_large(open_.cells, cell_count);
  open_.cells.resize(cell_count);
  // Room that is never written costs no memory, and spares a copy of the list.
  const size_t likely_most = entries_.size() + (range.size() / std::max<uint64_t>(alignment, 32));
  if (likely_most > entries_.capacity())
    reserve_large(entries_, std::max(likely_most, 2 * entries_.capacity()));
}

void BlockList::add(uint64_t begin, uint64_t size) {
  const uint64_t place = open_.place_of(begin);
  open_.cells[place / 32].starts |= uint32_t{1} << (place % 32);
  const bool is_large = size >= kLarge || begin >> 48 != 0;
  if (is_large) large_[entries_.size()] = {begin, begin + size};
  entries_.push_back({begin, is_large ? kLarge : size});
  bytes_in_use_ += size;
}

void BlockList::close_area(uint64_t end) {
  if (entries_.size() > limits::kHeapBlocks)
    fail("the heap has more than {} blocks, which is the limit.", limits::kHeapBlocks);
  open_.range.end = end;
  open_.end_number = open_.first_number;
  for (Cell& cell : open_.cells) {
    cell.first_number = open_.end_number;
    open_.end_number += std::popcount(cell.starts);
  }
  if (end <= open_.range.begin) return;
  extent_ = {std::min(extent_.begin, open_.range.begin), std::max(extent_.end, end)};
  const auto after = std::ranges::upper_bound(areas_, open_.range.begin, {},
                                              [](const Area& area) { return area.range.begin; });
  areas_.insert(after, std::move(open_));
  last_ = nullptr;
}

void BlockList::add_alone(AddressRange block, const Allocator& allocator) {
  open_area(block, std::bit_ceil(block.size()), allocator);
  add(block.begin, block.size());
  close_area(block.end);
}

void BlockList::release(const HeapBlock& block) {
  entries_[block.number].size = 0;
  bytes_in_use_ -= block.size();
}

std::vector<AddressRange> BlockList::area_ranges() const {
  std::vector<AddressRange> ranges;
  ranges.reserve(areas_.size());
  for (const Area& area : areas_) ranges.push_back(area.range);
  return ranges;
}

}  // namespace padlens
