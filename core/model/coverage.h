// Which bits of a type are owned, unknown or padding. Padding is whatever no member covers, which
// makes unions, empty bases and reused tails right with no special case.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "model/type.h"
#include "support/text.h"

namespace padlens {

using Mask = std::vector<uint8_t>;

// The bytes of a value. `missing` has a set bit for each bit that could not be read.
struct Block {
  std::vector<uint8_t> bytes;
  Mask missing;
};

struct Masks {
  Mask padding;
  Mask unknown;
};

// What the padding of a value holds.
struct PaddingTally {
  uint64_t dirty_bytes = 0;
  uint64_t unavailable_bytes = 0;
  std::optional<uint64_t> first_dirty_byte;
};

// Makes masks for any window of a type, so that a huge array never needs a huge mask.
class Coverage {
 public:
  Masks masks(const Type& type, uint64_t first_byte, uint64_t byte_count);
  Masks masks(const Type& type) { return masks(type, 0, type.size); }

 private:
  struct Canvas {
    uint64_t first_byte = 0;
    Mask owned;
    Mask unknown;
  };

  void paint(const Type& type, uint64_t offset, Canvas& canvas);
  void paint_parts(const Type& type, uint64_t offset, Canvas& canvas);
  void paint_elements(const Type& array, uint64_t offset, Canvas& canvas);
  const Canvas& whole(const Type& type);
  static void stamp(const Canvas& part, uint64_t offset, Canvas& canvas);

  std::unordered_map<const Type*, Canvas> small_types_;
};

// Fills in `padding_bits`, `unknown_bits` and whether members overlap.
void count_coverage(Type& type);

// The bits of a scalar that hold its value, and those that may. The rest is padding, as beyond the
// 10 bytes of an x87 long double or the width of a _BitInt.
struct ScalarBits {
  BitRange value;
  BitRange unknown;

  BitRange possible_value() const {
    return {std::min(value.offset, unknown.offset), value.size + unknown.size};
  }
};

ScalarBits bits_of_scalar(const Type& scalar);

Bits count_bits(ByteView mask);
// The runs of set bits in a mask whose first byte is byte number `first_byte`.
std::vector<BitRange> runs_of(ByteView mask, uint64_t first_byte, ByteOrder order);

}  // namespace padlens
