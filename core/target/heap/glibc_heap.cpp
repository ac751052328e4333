#include "target/heap/glibc_heap.h"

#include <fmt/core.h>

#include "target/heap/glibc_free_lists.h"

namespace padlens {
namespace {

// A thread's heap starts at a multiple of this on every target, and with any size of page.
constexpr uint64_t kThreadHeapAlignment = 1 << 20;

// The end of `struct malloc_state` is the same in all versions. Its last bin is never used, and an
// empty bin points to itself in a way that nothing else does. So an arena is found by that bin:
//
//     | top | last remainder | 127 bins of two words | 16 bytes | next | 2 words | size | peak |
struct Arena {
  uint64_t top_pointer = 0;
  uint64_t end = 0;
  uint64_t top = 0;   // By the address of its block.
  uint64_t size = 0;  // Of all its heaps.
  uint64_t next = 0;  // The arenas form a ring.
};

class GlibcReader {
 public:
  GlibcReader(Memory& memory, const GlibcChunks& chunks, Progress& progress, Heap& heap)
      : memory_(memory),
        chunks_(chunks),
        progress_(progress),
        heap_(heap),
        free_lists_(memory, chunks, heap.blocks),
        word_(chunks.word) {}

  void read(const WritableRanges& ranges) {
    for (const AddressRange range : ranges.data) {
      if (!main_ && !starts_thread_heap(range.begin)) main_ = find_arena(range);
    }
    if (main_) read_main_heap(*main_);
    for (const AddressRange range : ranges.heaps) read_mapping(range, kSmallestPage);
    // Most of such a mapping was never touched, and reading each of its pages would be slow.
    for (const AddressRange range : ranges.stacks) read_mapping(range, kThreadHeapAlignment);
    for (const Arena& arena : arenas_) free_lists_.release_fast_bins(arena.top_pointer);
    for (const uint64_t block : cache_candidates_) {
      if (free_lists_.release_if_cache(block)) heap_.thread_caches.push_back(block);
    }
    report_gaps();
  }

 private:
  uint64_t size_field(uint64_t block) { return memory_.word(block - word_); }
  uint64_t chunk_size(uint64_t block) { return size_field(block) & ~GlibcChunks::kFlags; }

  bool is_empty_bin(uint64_t address) {
    return memory_.word(address) == address - chunks_.header &&
           memory_.word(address + word_) == address - chunks_.header;
  }

  std::optional<Arena> find_arena(AddressRange range) {
    constexpr uint64_t kWordsBeforeLastBin = 254;
    for (uint64_t bin = range.begin; bin < range.end; bin += word_) {
      if (!is_empty_bin(bin)) continue;
      const uint64_t next = bin + chunks_.header + 16;
      const uint64_t top_pointer = bin - (kWordsBeforeLastBin * word_);
      const Arena arena{.top_pointer = top_pointer,
                        .end = next + (5 * word_),
                        .top = memory_.word(top_pointer) + chunks_.header,
                        .size = memory_.word(next + (3 * word_)),
                        .next = memory_.word(next)};
      // After an earlier bin comes the last, or a pointer stands for the number of threads.
      const bool is_last_bin = !is_empty_bin(bin + chunks_.header) && !is_empty_bin(next) &&
                               !is_empty_bin(next - chunks_.header) &&
                               memory_.word(next + (2 * word_)) < kSmallestPage * 16;
      if (is_last_bin && arena.next != 0 && arena.top % chunks_.alignment == 0 &&
          arena.size <= memory_.word(next + (4 * word_)))
        return arena;
    }
    return std::nullopt;
  }

  void add_arena(const Arena& arena) {
    arenas_.push_back(arena);
    heap_.bookkeeping.push_back({arena.top_pointer - (11 * word_), arena.end});
    expected_bytes_ += arena.size;
  }

  // It ends with the top, and the arena knows its size. In a static program it starts inside a
  // page.
  void read_main_heap(const Arena& arena) {
    add_arena(arena);
    const Region* region = memory_.region_at(arena.top - word_);
    if (arena.size == 0 || region == nullptr) return;
    uint64_t end = round_up(arena.top - chunks_.header + chunk_size(arena.top), chunks_.alignment);
    if (end <= arena.top || end % kSmallestPage != 0 || end - arena.top > arena.size) {
      note_damage(arena.top, 0);
      end = region->range.end;
    }
    const uint64_t first = chunks_.first_block(end - arena.size);
    // Where brk has failed, the heap is in pieces, which read_mapping finds.
    if (arena.size > end || !is_mapped({first, std::min(end, arena.top)}) ||
        (memory_.word(first - chunks_.header) != 0 && !starts_chain(first, end)))
      return;
    main_range_ = {end - arena.size, end};
    found_bytes_ += arena.size;
    walk_chunks(first, end, arena.top, AfterFence::kGoOn);
  }

  bool is_mapped(AddressRange range) {
    for (uint64_t at = range.begin; at < range.end;) {
      const Region* region = memory_.region_at(at);
      if (region == nullptr || !region->is_writable) return false;
      at = region->range.end;
    }
    return true;
  }

  // Neighbouring mappings of all kinds are merged into one region.
  void read_mapping(AddressRange range, uint64_t step) {
    constexpr uint64_t kLongestSearch = 1 << 30;
    for (uint64_t at = range.begin, last = at; at < range.end && at - last < kLongestSearch;) {
      uint64_t end = main_range_.contains(at) ? main_range_.end : read_thread_heap(at, range.end);
      if (end == at && !heap_.blocks.manages(at)) end = read_mapped_chunk(at, range.end);
      // The main arena is missing from a core that is cut short.
      const bool lacks_main_heap = main_ ? main_range_.size() == 0 : at == range.begin;
      if (end == at && lacks_main_heap) end = read_piece_of_main_heap(at, range.end);
      if (end != at) last = end;
      at = end != at ? round_up(end, kSmallestPage) : round_up(at + 1, step);
    }
  }

  // Such a heap starts with a pointer to its arena, and the arena lies just inside a heap that
  // does.
  bool starts_thread_heap(uint64_t address) {
    if (address % kThreadHeapAlignment != 0) return false;
    const uint64_t arena = memory_.word(address);
    const uint64_t offset = arena % kThreadHeapAlignment;
    return offset >= 4 * word_ && offset <= 8 * word_ && memory_.word(arena - offset) == arena;
  }

  // This and the next two return where what they read ends, or `start` if it is something else.
  uint64_t read_thread_heap(uint64_t start, uint64_t limit) {
    if (!starts_thread_heap(start)) return start;
    const uint64_t state = memory_.word(start);
    const uint64_t size = memory_.word(start + (2 * word_));
    const std::optional<Arena> arena = find_arena({state, state + kSmallestPage});
    if (!arena || size > limit - start || size < kSmallestPage) return start;
    const bool holds_arena = state - start < kSmallestPage;
    if (holds_arena) add_arena(*arena);
    found_bytes_ += size;
    const uint64_t first =
        chunks_.first_block(holds_arena ? arena->end : start + (state % kThreadHeapAlignment));
    walk_chunks(first, start + size, arena->top, AfterFence::kStop);
    const uint64_t end = std::clamp(start + memory_.word(start + (3 * word_)), start + size, limit);
    heap_.bookkeeping.push_back({start, first});
    heap_.bookkeeping.push_back({start + size, end});
    return end;
  }

  // The word before its size says how far into the mapping it lies.
  uint64_t read_mapped_chunk(uint64_t start, uint64_t limit) {
    const auto end_of_chunk = [&](uint64_t block) {
      const uint64_t chunk = block - chunks_.header;
      const uint64_t size = chunk_size(block);
      const bool is_chunk = (size_field(block) & GlibcChunks::kFlags) == GlibcChunks::kMapped &&
                            (memory_.word(chunk) & ~uint64_t{1}) == chunk - start &&
                            size > chunks_.header && size <= limit - chunk &&
                            -(chunk + size) % kSmallestPage <= chunks_.header;
      return is_chunk ? chunk + size : 0;
    };
    uint64_t block = chunks_.first_block(start);
    uint64_t end = end_of_chunk(block);
    // memalign moves the chunk up, and may leave its first header behind.
    const uint64_t search_end = end != 0 ? end : start + kSmallestPage + 1;
    for (uint64_t alignment = 2 * chunks_.alignment; alignment < search_end - start;
         alignment *= 2) {
      const uint64_t moved = round_up(chunks_.first_block(start), alignment);
      if (moved >= std::min(limit, search_end) || end_of_chunk(moved) == 0) continue;
      end = end_of_chunk(block = moved);
      break;
    }
    if (end == 0) return start;
    // From 2.43 on, the size leaves the last two words out, and the block has the first of them.
    heap_.blocks.add_alone({block, end % kSmallestPage != 0 ? end + word_ : end}, chunks_);
    heap_.bookkeeping.push_back({start, block});
    heap_.system_bytes += end - start;
    return end;
  }

  uint64_t read_piece_of_main_heap(uint64_t start, uint64_t limit) {
    const uint64_t first = chunks_.first_block(start);
    if (memory_.word(start) != 0 ||
        (size_field(first) & GlibcChunks::kFlags) != GlibcChunks::kPreviousInUse ||
        heap_.blocks.manages(first) || !starts_chain(first, limit))
      return start;
    const uint64_t end = walk_chunks(first, limit, main_ ? main_->top : 0, AfterFence::kStop);
    found_bytes_ += round_up(end, kSmallestPage) - start;
    return end;
  }

  // Two chunks that are only headers close a piece of heap that cannot grow.
  bool is_fence(uint64_t block) {
    return chunk_size(block) == chunks_.header &&
           chunk_size(block + chunks_.header) <= chunks_.header;
  }
  bool reaches(uint64_t block, uint64_t size, uint64_t end) const {
    return end - (block - chunks_.header) - size <= chunks_.header + chunks_.alignment - 8;
  }

  // Whether several chunks follow one another from there, as other data hardly ever does.
  bool starts_chain(uint64_t block, uint64_t end) {
    constexpr unsigned kConvincing = 8;
    for (unsigned count = 0; count < kConvincing; ++count) {
      const uint64_t size = chunk_size(block);
      if (count > 0 && is_fence(block)) return true;
      if (!chunks_.is_chunk_size(size) || (size_field(block) & GlibcChunks::kMapped) != 0)
        return false;
      if (reaches(block, size, end) || (main_ && block == main_->top)) return true;
      if (size > end - block) return false;
      block += size;
      if ((size_field(block) & GlibcChunks::kPreviousInUse) == 0 &&
          memory_.word(block - chunks_.header) != size)
        return false;
    }
    return true;
  }

  enum class AfterFence : uint8_t { kStop, kGoOn };

  // Returns where the heap ends. Past damage, or memory that the program took with sbrk, the walk
  // goes on from the next place where chunks follow one another.
  uint64_t walk_chunks(uint64_t block, uint64_t end, uint64_t top, AfterFence after_fence) {
    while (block < end) {
      heap_.blocks.open_area({block, end}, chunks_.alignment, chunks_);
      const uint64_t stop = add_chunks(block, end, top);
      const uint64_t size = chunk_size(stop);
      if (stop == top && chunks_.is_chunk_size(size) && size < end - stop)
        end = stop - chunks_.header + size;
      const bool is_last = stop == top || (size != 0 && reaches(stop, size, end));
      heap_.blocks.close_area(is_last ? end : stop - word_);
      if (is_last) return end;
      const bool is_fenced = is_fence(stop);
      if (is_fenced && after_fence == AfterFence::kStop) return stop;
      block = stop + chunks_.alignment;
      while (block < end && block != top && !starts_chain(block, end)) {
        block += chunks_.alignment;
        if (block % (16 << 20) == 0) progress_.step("Reading the heap", 0, 0);
        if (block % kSmallestPage == 0 && memory_.bytes(block, word_).empty()) block = end;
      }
      if (!is_fenced) note_damage(stop, std::min(block, end) - stop);
    }
    return end;
  }

  // Returns the first chunk that is not an ordinary one. A chunk is free if the next one says so.
  uint64_t add_chunks(uint64_t block, uint64_t end, uint64_t top) {
    const uint64_t first = block;
    uint64_t field = size_field(block);
    for (uint64_t count = 1; block != top; ++count) {
      const uint64_t size = field & ~GlibcChunks::kFlags;
      if (!chunks_.is_chunk_size(size) || size > end - block || reaches(block, size, end) ||
          (block < top && top < block + size))
        break;
      if (count % (1 << 16) == 0) progress_.step("Reading the heap", block - first, end - first);
      memory_.prefetch(block + kSmallestPage);
      field = size_field(block + size);
      // Only a free chunk has its size again at its end. Any other has overrun the next header.
      if ((field & GlibcChunks::kPreviousInUse) != 0 ||
          memory_.word(block + size - chunks_.header) != size) {
        heap_.blocks.add(block, size - word_);
        if (free_lists_.has_size_of_cache(size - word_)) cache_candidates_.push_back(block);
      }
      block += size;
    }
    return block;
  }

  void note_damage(uint64_t block, uint64_t skipped) {
    first_damage_ = std::min(first_damage_, block);
    skipped_bytes_ += skipped;
    ++damage_count_;
  }

  void report_gaps() {
    heap_.system_bytes += found_bytes_;
    if (damage_count_ != 0) {
      heap_.problems.push_back(fmt::format(
          "the heap is corrupt or cut off at the block at {:#x}{}, so {} of it could not be read",
          first_damage_,
          damage_count_ > 1 ? " and at " + counted(damage_count_ - 1, "later place") : "",
          counted(skipped_bytes_, "byte")));
    }
    for (const Arena& arena : arenas_) {
      // Only a few words come before the pointer to the top.
      const auto is_next = [&](const Arena& other) {
        return other.top_pointer - arena.next < 16 * word_;
      };
      if (main_ && std::ranges::none_of(arenas_, is_next))
        heap_.problems.push_back(
            fmt::format("malloc's arena at {:#x} could not be read, nor its heaps", arena.next));
    }
    if (found_bytes_ + kSmallestPage < expected_bytes_) {
      heap_.problems.push_back(
          fmt::format("malloc's arenas have {} of heap, of which only {} were found",
                      counted(expected_bytes_, "byte"), found_bytes_));
    }
  }

  Memory& memory_;
  const GlibcChunks& chunks_;
  Progress& progress_;
  Heap& heap_;
  GlibcFreeLists free_lists_;
  uint64_t word_;
  std::optional<Arena> main_;
  AddressRange main_range_;
  std::vector<Arena> arenas_;
  std::vector<uint64_t> cache_candidates_;
  uint64_t expected_bytes_ = 0;
  uint64_t found_bytes_ = 0;
  uint64_t first_damage_ = UINT64_MAX;
  uint64_t skipped_bytes_ = 0;
  uint64_t damage_count_ = 0;
};

}  // namespace

void read_glibc_heap(Memory& memory, const WritableRanges& ranges, Progress& progress, Heap& heap) {
  auto chunks = std::make_unique<GlibcChunks>(memory.target());
  GlibcReader(memory, *chunks, progress, heap).read(ranges);
  heap.allocators.push_back(std::move(chunks));
}

}  // namespace padlens
