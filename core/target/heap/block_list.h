// The blocks in use of a heap, each with a number, and the way from any address to its block.
//
// An area is a range of addresses that one allocator manages. It has a bit for each place at which
// a block may start, and beside each word of bits the number of the first block in that word. A
// count of the bits up to an address then gives its block, however far inside the block the address
// lies. That costs about eight bytes for each block, and those who walk the heap keep what they
// learn in plain arrays, by the blocks' numbers.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <bit>
#include <optional>

#include "model/address_range.h"
#include "target/heap/allocator.h"

namespace padlens {

struct HeapBlock {
  uint32_t number = 0;
  AddressRange range;  // Its usable bytes.
  const Allocator* allocator = nullptr;

  uint64_t size() const { return range.size(); }
};

class BlockList {
 public:
  // The blocks of an area are added in order of address, each at a multiple of `alignment` from its
  // start. The area may end earlier than was first thought.
  void open_area(AddressRange range, uint64_t alignment, const Allocator& allocator);
  void add(uint64_t begin, uint64_t size);
  void close_area(uint64_t end);
  // An area that is all one block.
  void add_alone(AddressRange block, const Allocator& allocator);
  // For a block that turns out to be free. It keeps its number.
  void release(const HeapBlock& block);

  // Whether an allocator manages this address, in use or not.
  bool manages(uint64_t address) const { return area_at(address) != nullptr; }
  std::optional<HeapBlock> block_at(uint64_t address) const {
    const Area* area = area_at(address);
    if (area == nullptr) return std::nullopt;
    const uint32_t number = area->number_before(address);
    if (number + 1 == area->first_number) return std::nullopt;
    const AddressRange range = range_of(number);
    if (address >= range.end) return std::nullopt;
    return HeapBlock{number, range, area->allocator};
  }
  // The number of the block that starts just there, or kNone. This does not look at the block, so
  // it may have been released.
  static constexpr uint32_t kNone = UINT32_MAX;
  uint32_t number_at(uint64_t address) const {
    const Area* area = area_at(address);
    if (area == nullptr) return kNone;
    const uint64_t place = area->place_of(address);
    const bool is_start = area->range.begin + (place << area->shift) == address &&
                          (area->cell_of(address).starts >> (place % 32) & 1) != 0;
    return is_start ? area->number_before(address) : kNone;
  }
  void prefetch_block(uint32_t number) const { __builtin_prefetch(&entries_[number]); }
  void prefetch(uint64_t address) const {
    if (last_ != nullptr && last_->range.contains(address))
      __builtin_prefetch(&last_->cell_of(address));
  }

  // One more than the highest number.
  size_t number_count() const { return entries_.size(); }
  AddressRange range_of(uint32_t number) const {
    const Entry entry = entries_[number];
    if (entry.size == kLarge) [[unlikely]]
      return large_.at(number);
    return {entry.begin, entry.begin + uint64_t{entry.size}};
  }
  HeapBlock block(uint32_t number) const {
    const AddressRange range = range_of(number);
    return {number, range, area_at(range.begin)->allocator};
  }
  // In order of address.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const Area& area : areas_) {
      for (uint32_t number = area.first_number; number != area.end_number; ++number) {
        if (entries_[number].size != 0) visit(HeapBlock{number, range_of(number), area.allocator});
      }
    }
  }

  uint64_t bytes_in_use() const { return bytes_in_use_; }
  std::vector<AddressRange> area_ranges() const;

 private:
  static constexpr uint64_t kLarge = 0xffff;

  struct Entry {
    uint64_t begin : 48;
    uint64_t size : 16;  // Zero once released. kLarge if the range is in `large_`.
  };

  struct Cell {
    uint32_t starts = 0;
    uint32_t first_number = 0;
  };

  struct Area {
    AddressRange range;
    unsigned shift = 0;
    const Allocator* allocator = nullptr;
    uint32_t first_number = 0;
    uint32_t end_number = 0;
    std::vector<Cell> cells;

    uint64_t place_of(uint64_t address) const { return (address - range.begin) >> shift; }
    const Cell& cell_of(uint64_t address) const { return cells[place_of(address) / 32]; }
    // Of the last block that starts at or before the address.
    uint32_t number_before(uint64_t address) const {
      const Cell& cell = cell_of(address);
      return cell.first_number + std::popcount(cell.starts << (31 - (place_of(address) % 32))) - 1;
    }
  };

  const Area* area_at(uint64_t address) const {
    if (last_ != nullptr && last_->range.contains(address)) [[likely]]
      return last_;
    if (!extent_.contains(address)) return nullptr;
    const Area* area = find_by_address(areas_, address);
    if (area != nullptr) last_ = area;
    return area;
  }

  std::vector<Area> areas_;
  Area open_;
  mutable const Area* last_ = nullptr;
  AddressRange extent_{UINT64_MAX, 0};
  std::vector<Entry> entries_;
  absl::flat_hash_map<uint32_t, AddressRange> large_;
  uint64_t bytes_in_use_ = 0;
};

}  // namespace padlens
