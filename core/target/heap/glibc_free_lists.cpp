#include "target/heap/glibc_free_lists.h"

namespace padlens {
namespace {

// Each of these bins holds chunks of one size. Later ones hold a range of sizes.
constexpr uint64_t kExactBins = 64;

}  // namespace

GlibcFreeLists::GlibcFreeLists(Memory& memory, const GlibcChunks& chunks, BlockList& blocks)
    : memory_(memory), chunks_(chunks), blocks_(blocks) {
  std::ranges::transform(kCacheLayouts, cache_sizes_.begin(), [&](const CacheLayout& layout) {
    return chunks.usable_size(layout.bins * (layout.counter_size + chunks.word));
  });
}

// The block that starts there, if it looks in use and has the size that the bin is for.
std::optional<HeapBlock> GlibcFreeLists::chunk_of_bin(uint64_t block, uint64_t bin) const {
  const std::optional<HeapBlock> found = blocks_.block_at(block);
  if (!found || found->range.begin != block || found->allocator != &chunks_) return std::nullopt;
  const uint64_t size = found->size() + chunks_.word;
  const uint64_t expected = chunks_.smallest + (std::min(bin, kExactBins) * chunks_.alignment);
  return size == expected || (bin >= kExactBins && size > expected) ? found : std::nullopt;
}

// A link leads `link_offset` bytes before its block. A circle ends, as each block is released.
void GlibcFreeLists::release_list(uint64_t link, uint64_t link_offset, uint64_t bin) {
  while (const std::optional<HeapBlock> block = chunk_of_bin(link + link_offset, bin)) {
    blocks_.release(*block);
    // From 2.32 on, a link is mixed with its own address.
    const uint64_t stored = memory_.word(block->range.begin);
    const uint64_t unmixed = stored ^ (block->range.begin >> 12);
    link = unmixed == 0 || chunk_of_bin(unmixed + link_offset, bin) ? unmixed : stored;
  }
}

// They stand just before the pointer to the top, one for each multiple of two words.
void GlibcFreeLists::release_fast_bins(uint64_t top_pointer) {
  const uint64_t count = chunks_.alignment == chunks_.header ? 10 : 11;
  std::vector<std::pair<uint64_t, uint64_t>> lists;
  for (uint64_t index = 0; index < count; ++index) {
    const uint64_t link = memory_.word(top_pointer - ((count - index) * chunks_.word));
    const uint64_t bin = index * chunks_.header / chunks_.alignment;
    if (link == 0) continue;
    // An arena with no fast bins has other data there.
    if (!blocks_.manages(link + chunks_.header)) return;
    lists.emplace_back(link, bin);
  }
  for (const auto& [link, bin] : lists) release_list(link, chunks_.header, bin);
}

// It has a counter for each bin, and then the head of each bin's list.
bool GlibcFreeLists::is_cache(uint64_t block, const CacheLayout& layout) {
  const uint64_t heads = block + (layout.bins * layout.counter_size);
  std::optional<uint64_t> count_when_empty = layout.counts_down ? std::nullopt : std::optional(0);
  std::vector<uint64_t> counts_when_filled;
  for (uint64_t bin = 0; bin < kExactBins; ++bin) {
    const auto count = memory_.number(block + (bin * layout.counter_size), layout.counter_size);
    const uint64_t head = memory_.word(heads + (bin * chunks_.word));
    if (head != 0) {
      if (!chunk_of_bin(head, bin)) return false;
      counts_when_filled.push_back(count);
    } else if (count != count_when_empty.value_or(count)) {
      return false;
    } else {
      count_when_empty = count;
    }
  }
  return !std::ranges::contains(counts_when_filled, count_when_empty);
}

bool GlibcFreeLists::release_if_cache(uint64_t block) {
  const std::optional<HeapBlock> found = blocks_.block_at(block);
  for (size_t i = 0; found && i < kCacheLayouts.size(); ++i) {
    const CacheLayout& layout = kCacheLayouts.at(i);
    if (found->size() - cache_sizes_.at(i) > chunks_.leftover() || !is_cache(block, layout))
      continue;
    const uint64_t heads = block + (layout.bins * layout.counter_size);
    for (uint64_t bin = 0; bin < layout.bins; ++bin)
      release_list(memory_.word(heads + (bin * chunks_.word)), 0, bin);
    return true;
  }
  return false;
}

}  // namespace padlens
