// Reads zstd, lz4, xz and gzip streams, each through its own library.
#pragma once

#include <memory>

#include "support/text.h"

namespace padlens {

class Decompressor {
 public:
  virtual ~Decompressor() = default;

  // Takes some bytes off `input`, and returns how many it has put in `output`. If it does neither,
  // the input has ended. Fails if the stream is damaged.
  virtual size_t step(ByteView& input, std::span<uint8_t> output) = 0;
};

// Null unless the bytes start as one of those formats.
std::unique_ptr<Decompressor> decompressor_for(ByteView start);

}  // namespace padlens
