// How glibc's malloc lays out and rounds its chunks. glibc_heap.h has the picture.
#pragma once

#include "target/heap/allocator.h"
#include "target/memory.h"

namespace padlens {

// A chunk goes by the address of its block, which is what malloc returned.
class GlibcChunks final : public Allocator {
 public:
  // The low bits of a chunk's size.
  static constexpr uint64_t kPreviousInUse = 1;
  static constexpr uint64_t kMapped = 2;
  static constexpr uint64_t kFlags = 7;

  explicit GlibcChunks(const Target& target)
      : word(target.pointer_size),
        header(2 * word),
        alignment(target.name.starts_with("arm-") || target.name.starts_with("mips") ? header : 16),
        smallest(round_up(4 * word, alignment)) {}

  uint64_t usable_size(uint64_t request) const override {
    return std::max((request + word + alignment - 1) & -alignment, smallest) - word;
  }
  uint64_t smallest_request(uint64_t usable) const override {
    // A block that is a mapping of its own ends with a page.
    constexpr uint64_t kMappingThreshold = 128 << 10;
    if (usable + header >= kMappingThreshold && -usable % kSmallestPage <= 2 * alignment)
      return usable - kSmallestPage - header;
    return usable + word <= smallest ? 0 : usable - alignment + 1;
  }
  uint64_t header_size() const override { return word; }
  uint64_t leftover() const override { return smallest - alignment; }

  bool is_chunk_size(uint64_t size) const {
    return size >= smallest && (size & (alignment - 1)) == 0;
  }
  // The first block of a row of chunks that may start at this address.
  uint64_t first_block(uint64_t start) const { return round_up(start + header, alignment); }

  const uint64_t word;
  const uint64_t header;
  const uint64_t alignment;
  const uint64_t smallest;  // Of a chunk.
};

}  // namespace padlens
