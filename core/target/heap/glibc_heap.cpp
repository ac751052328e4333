#include "target/heap/glibc_heap.h"

#include "support/error.h"

namespace padlens {
namespace {

constexpr uint64_t kPage = kSmallestPage;
constexpr uint64_t kGranule = 16;
constexpr unsigned kGranuleShift = 4;
constexpr uint64_t kLargeBlock = 4096;

// The low bits of a chunk's size.
constexpr uint64_t kPreviousInUse = 1;
constexpr uint64_t kMapped = 2;
constexpr uint64_t kFlags = 7;

// For 64-bit targets, as of glibc 2.30.
constexpr uint64_t kThreadHeapAlignment = 64 << 20;
constexpr uint64_t kArenaSize = 2200;
constexpr uint64_t kTopInArena = 96;
constexpr uint64_t kFastBins = 10;
constexpr uint64_t kCacheBins = 64;

}  // namespace

GlibcHeap::GlibcHeap(Memory& memory, const WritableRanges& ranges, Progress& progress)
    : memory_(memory), progress_(progress), word_(memory.word_size()) {
  for (const AddressRange range : ranges.heaps) read_region(range);
  // The main arena is wherever a library's data points to the top chunk. libc has little data.
  constexpr uint64_t kLargestData = 16 * kPage;
  for (const AddressRange range : ranges.globals) {
    if (range.size() > kLargestData) continue;
    for (uint64_t at = range.begin; at < range.end; at += word_) {
      if (std::ranges::count(tops_, memory_.word(at)) > 0) release_fast_bins(at);
    }
  }
  for (const uint64_t arena : arenas_) release_fast_bins(arena + kTopInArena);
  for (const uint64_t cache : cache_candidates_) release_thread_cache(cache);
}

AddressRange GlibcHeap::block_from(uint64_t start) const {
  const uint64_t field = size_field(start);
  return {start, start + (field & ~kFlags) - ((field & kMapped) != 0 ? kGranule : word_)};
}

std::optional<AddressRange> GlibcHeap::block_at(uint64_t address) const {
  const Area* area = area_at(address);
  if (area == nullptr) return std::nullopt;
  if (area->in_use.is_set_at(address)) [[likely]]
    return block_from(address);
  std::optional<uint64_t> start = area->in_use.previous(address, kLargeBlock);
  if (const auto after = start ? area->large_blocks.begin()
                               : std::ranges::upper_bound(area->large_blocks, address);
      after != area->large_blocks.begin()) {
    if (area->in_use.test(after[-1])) start = after[-1];
  }
  const AddressRange block = start ? block_from(*start) : AddressRange();
  return block.contains(address) ? std::optional(block) : std::nullopt;
}

bool GlibcHeap::is_free(uint64_t address) const {
  const Area* area = area_at(address);
  return area != nullptr && address < area->damaged_from && !block_at(address);
}

void GlibcHeap::prefetch(uint64_t address) const {
  if (last_ == nullptr) return;
  last_->in_use.prefetch(address);
  last_->reached.prefetch(address);
}

uint64_t GlibcHeap::footprint(uint64_t size) const {
  return std::max<uint64_t>(round_up(size + word_, kGranule), uint64_t{4} * word_);
}

void GlibcHeap::for_each_unreached(const std::function<void(AddressRange)>& visit) const {
  for (const Area& area : areas_) {
    area.in_use.for_each_not_in(area.reached, [&](uint64_t start) { visit(block_from(start)); });
  }
}

// A region is a thread's heap, which starts with a pointer to its arena; or the main heap, which
// starts with a chunk; or else it may hold chunks that were mapped one by one.
void GlibcHeap::read_region(AddressRange range) {
  const uint64_t arena = memory_.word(range.begin);
  const uint64_t heap_size = memory_.word(range.begin + (uint64_t{2} * word_));
  if (word_ == 8 && range.begin % kThreadHeapAlignment == 0 &&
      arena % kThreadHeapAlignment - 1 < 64 && heap_size <= range.size()) {
    const bool holds_arena = range.contains(arena) && arena - range.begin < 64;
    if (holds_arena) arenas_.push_back(arena);
    walk_chunks(
        round_up((holds_arena ? arena + kArenaSize : range.begin + (arena % kThreadHeapAlignment)) +
                     kGranule,
                 kGranule),
        range.begin + heap_size);
  } else if (const uint64_t first = size_field(range.begin + kGranule);
             arena == 0 && (first & kFlags) == kPreviousInUse && first > kGranule &&
             first < range.size()) {
    if (const auto top = walk_chunks(range.begin + kGranule, range.end)) tops_.push_back(*top);
  } else {
    read_mapped_chunks(range);
  }
}

// A chunk is free if the next one says so. Returns the top chunk, unless the chain breaks first.
std::optional<uint64_t> GlibcHeap::walk_chunks(uint64_t first_block, uint64_t end) {
  if (first_block >= end) return std::nullopt;
  const AddressRange range{first_block, end};
  Area& area = areas_.emplace_back(Area{range, {range, kGranuleShift}, {range, kGranuleShift}});
  const uint64_t cache_size = footprint(kCacheBins * (2 + word_));
  const uint64_t header = uint64_t{2} * word_;
  uint64_t field = size_field(first_block);
  for (uint64_t block = first_block, previous = first_block, count = 0;;) {
    const uint64_t size = field & ~kFlags;
    if (size != 0 && end - (block - header) - size < kGranule) return block - header;
    // Small fences close a thread's heap that is full.
    if (size <= kGranule && end - block < 4 * kGranule) return std::nullopt;
    if (size < kGranule || size % kGranule != 0 || size > end - block) {
      // What follows stays managed but not in use, so that nothing is counted there.
      if (count > 0)
        problems_.push_back(fmt::format(
            "the heap is corrupt or cut off at {:#x}, so the {} after that were skipped",
            block - header, counted(end - block, "byte")));
      area.damaged_from = previous;
      if (count == 0) areas_.pop_back();
      return std::nullopt;
    }
    if (++count % (1 << 16) == 0)
      progress_.step("Reading the heap", block - first_block, range.size());
    memory_.prefetch(block + kPage);
    field = size_field(block + size);
    if ((field & kPreviousInUse) != 0) {
      area.in_use.set(block);
      bytes_in_use_ += size - word_;
      if (size > kLargeBlock) area.large_blocks.push_back(block);
      if (size == cache_size) cache_candidates_.push_back(block);
    }
    previous = std::exchange(block, block + size);
  }
}

void GlibcHeap::read_mapped_chunks(AddressRange range) {
  // Neighbouring mappings of all kinds are merged into one region.
  constexpr uint64_t kLongestSearch = 1 << 30;
  for (uint64_t at = range.begin, last = at; at < range.end && at - last < kLongestSearch;
       at += kPage) {
    const uint64_t field = size_field(at + kGranule);
    const uint64_t size = field & ~kFlags;
    if ((field & kFlags) != kMapped || size == 0 || size % kPage != 0 || size > range.end - at ||
        memory_.word(at) != 0)
      continue;
    const AddressRange block{at + kGranule, at + size};
    // One granule spans all of it.
    constexpr unsigned kWholeShift = 48;
    Area& area = areas_.emplace_back(Area{block, {block, kWholeShift}, {block, kWholeShift}});
    area.in_use.set(block.begin);
    bytes_in_use_ += block.size();
    last = at += size - kPage;
  }
}

// Blocks in these lists look in use to their neighbours. Links lead `header` bytes before a block.
void GlibcHeap::release_list(uint64_t block, uint64_t header, uint64_t chunk_size) {
  while (block % kGranule == 0) {
    const Area* area = area_at(block);
    if (area == nullptr || !area->in_use.test(block) || (size_field(block) & ~kFlags) != chunk_size)
      return;
    areas_[area - areas_.data()].in_use.clear(block);
    bytes_in_use_ -= chunk_size - word_;
    // From 2.32 on, a link is mixed with its own address.
    const uint64_t link = memory_.word(block);
    const uint64_t unmixed = link ^ (block >> 12);
    block = (unmixed == 0 || manages(unmixed + header) ? unmixed : link) + header;
  }
}

void GlibcHeap::release_fast_bins(uint64_t top_pointer) {
  const uint64_t header = uint64_t{2} * word_;
  for (uint64_t bin = 0; bin < kFastBins && word_ == 8; ++bin) {
    release_list(memory_.word(top_pointer - ((kFastBins - bin) * word_)) + header, header,
                 (bin + 2) * kGranule);
  }
}

// A block of the right size is a thread's cache if its counts and its lists agree.
void GlibcHeap::release_thread_cache(uint64_t cache) {
  const auto head = [&](uint64_t bin) {
    return memory_.word(cache + (2 * kCacheBins) + (bin * word_));
  };
  const uint64_t smallest = footprint(1);
  bool holds_any = false;
  for (uint64_t bin = 0; bin < kCacheBins; ++bin) {
    const ByteView count = memory_.bytes(cache + (2 * bin), 2);
    const bool is_empty = count.empty() || (count[0] == 0 && count[1] == 0);
    if (is_empty != (head(bin) == 0) ||
        (!is_empty && (size_field(head(bin)) & ~kFlags) != smallest + (bin * kGranule)))
      return;
    holds_any |= !is_empty;
  }
  for (uint64_t bin = 0; bin < kCacheBins; ++bin)
    release_list(head(bin), 0, smallest + (bin * kGranule));
  if (holds_any && block_at(cache)) mark_reached({cache, cache});
}

}  // namespace padlens
