// The reader of glibc's heap, on chunks that are laid out here as malloc's documentation describes.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "made_up.h"
#include "target/heap/glibc_heap.h"
#include "value/graph/block_queue.h"

namespace padlens {
namespace {

// A main heap as malloc lays it out, made one chunk at a time.
class MadeUpHeap {
 public:
  static constexpr AddressRange kHeap{0x10000, 0x50000};
  static constexpr AddressRange kLibcData{0x60000, 0x61000};
  static constexpr uint64_t kPreviousInUse = 1;

  MadeUpHeap() {
    source->map(kHeap);
    source->map(kLibcData);
  }

  // Returns what malloc would have.
  uint64_t add_in_use(uint64_t chunk_size) {
    source->put(top_ + 8, chunk_size | std::exchange(flags_, kPreviousInUse));
    return std::exchange(top_, top_ + chunk_size) + 16;
  }

  uint64_t add_free(uint64_t chunk_size) {
    const uint64_t block = add_in_use(chunk_size);
    source->put(top_, chunk_size);
    flags_ = 0;
    return block;
  }

  // In `struct malloc_state`, the ten fast bins stand just before the pointer to the top chunk.
  void put_in_fast_bin(uint64_t block, uint64_t chunk_size) {
    source->put(kTopPointer - 80 + (8 * ((chunk_size / 16) - 2)), block - 16);
    source->put(block, block >> 12);
  }

  // The arena's last bin is empty, and so points to itself. Its size and its peak come later.
  Heap read() {
    constexpr uint64_t kLastBin = kTopPointer + (uint64_t{254} * 8);
    source->put(top_ + 8, (kHeap.end - top_) | flags_);
    source->put(kTopPointer, top_);
    for (const uint64_t link : {kLastBin, kLastBin + 8}) source->put(link, kLastBin - 16);
    source->put(kLastBin + 32, kTopPointer - 96);
    for (const uint64_t size : {kLastBin + 56, kLastBin + 64}) source->put(size, kHeap.size());
    Heap heap;
    read_glibc_heap(memory_, {.heaps = {kHeap}, .data = {kLibcData}}, progress_, heap);
    return heap;
  }

  std::shared_ptr<MadeUpMemory> source = std::make_shared<MadeUpMemory>();

 private:
  static constexpr uint64_t kTopPointer = kLibcData.begin + 0x400;

  Memory memory_{source, target_named("x86_64")};
  NoProgress progress_;
  uint64_t top_ = kHeap.begin;
  uint64_t flags_ = kPreviousInUse;
};

RC_GTEST_PROP(GlibcHeap, FindsJustTheBlocksInUseFromAnyAddressInThem, ()) {
  MadeUpHeap made;
  std::vector<std::pair<AddressRange, bool>> blocks;
  uint64_t bytes_in_use = 0;
  for (int count = *rc::gen::inRange(1, 25); count > 0; --count) {
    const uint64_t size = *rc::gen::element(32, 48, 112, 1024, 4096, 8192);
    const bool is_in_use = *rc::gen::arbitrary<bool>();
    const uint64_t block = is_in_use ? made.add_in_use(size) : made.add_free(size);
    blocks.push_back({{block, block + size - 8}, is_in_use});
    bytes_in_use += is_in_use ? size - 8 : 0;
  }
  const Heap heap = made.read();
  RC_ASSERT(heap.blocks.bytes_in_use() == bytes_in_use);
  RC_ASSERT(heap.problems.empty());
  for (const auto& [block, is_in_use] : blocks) {
    const std::optional<HeapBlock> found =
        heap.blocks.block_at(*rc::gen::inRange(block.begin, block.end));
    RC_ASSERT(found.has_value() == is_in_use);
    RC_ASSERT(!found || (found->range.begin == block.begin && found->range.end == block.end));
  }
}

TEST(GlibcHeap, ABlockInAFastBinIsFreeThoughItsNeighbourSaysOtherwise) {
  MadeUpHeap made;
  const uint64_t kept = made.add_in_use(48);
  const uint64_t freed = made.add_in_use(48);
  made.put_in_fast_bin(freed, 48);
  const Heap heap = made.read();
  EXPECT_TRUE(heap.blocks.block_at(kept));
  EXPECT_FALSE(heap.blocks.block_at(freed));
  EXPECT_EQ(heap.blocks.bytes_in_use(), 40);
}

TEST(GlibcHeap, ACircleInAThreadsCacheEnds) {
  MadeUpHeap made;
  const uint64_t cache = made.add_in_use(0x290);
  const uint64_t first = made.add_in_use(32);
  const uint64_t second = made.add_in_use(32);
  const uint64_t kept = made.add_in_use(32);
  made.source->put(cache, 2, 2);
  made.source->put(cache + 128, first);
  made.source->put(first, second ^ (first >> 12));
  made.source->put(second, first ^ (second >> 12));
  const Heap heap = made.read();
  EXPECT_FALSE(heap.blocks.block_at(first) || heap.blocks.block_at(second));
  EXPECT_TRUE(heap.blocks.block_at(cache) && heap.blocks.block_at(kept));
}

TEST(GlibcHeap, AnOverwrittenSizeIsNamedAndTheBlocksAroundItAreRead) {
  MadeUpHeap made;
  const uint64_t before = made.add_in_use(32);
  const uint64_t overwritten = made.add_in_use(32);
  const uint64_t after = made.add_in_use(32);
  made.source->put(overwritten - 8, 0x4040404040404040);
  const Heap heap = made.read();
  EXPECT_TRUE(heap.blocks.block_at(before) && heap.blocks.block_at(after));
  EXPECT_FALSE(heap.blocks.block_at(overwritten) || heap.is_free(overwritten));
  ASSERT_EQ(heap.problems.size(), 1);
  EXPECT_TRUE(heap.problems.front().contains(fmt::format("block at {:#x}", overwritten)));
}

RC_GTEST_PROP(BlockQueue, GivesBackEachBlockOnceAndGoesUpwards, ()) {
  constexpr uint32_t kBlocks = 20'000;
  const auto added = *rc::gen::container<std::vector<uint32_t>>(
      rc::gen::resize(100, rc::gen::inRange<uint32_t>(0, kBlocks)));
  BlockQueue queue(kBlocks);
  for (const uint32_t block : added) queue.add(block);
  std::vector<uint32_t> taken;
  while (!queue.empty()) taken.push_back(queue.take());
  RC_ASSERT(std::ranges::equal(taken, std::set(added.begin(), added.end())));
}

}  // namespace
}  // namespace padlens
