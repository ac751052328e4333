#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "model/bits.h"
#include "support/error.h"
#include "support/text.h"

namespace padlens {

// Reads DWARF's encodings from bytes that may be damaged, and never past their end.
class Cursor {
 public:
  Cursor(const uint8_t* at, const uint8_t* end, ByteOrder order)
      : at_(at), end_(end), order_(order) {}
  Cursor(ByteView bytes, uint64_t offset, ByteOrder order)
      : Cursor(bytes.data(), bytes.data() + bytes.size(), order) {
    skip(offset);
  }

  const uint8_t* position() const { return at_; }
  bool at_end() const { return at_ >= end_; }

  [[gnu::always_inline]] const uint8_t* skip(uint64_t count) {
    if (count > static_cast<uint64_t>(end_ - at_)) [[unlikely]]
      overrun();
    return std::exchange(at_, at_ + count);
  }

  [[gnu::always_inline]] uint8_t byte() { return *skip(1); }

  uint64_t fixed(unsigned size) {
    const uint8_t* bytes = skip(size);
    if (size == 1) return *bytes;
    if (size == 4 && order_ == ByteOrder::kLittle && std::endian::native == std::endian::little) {
      uint32_t word = 0;
      std::memcpy(&word, bytes, sizeof word);
      return word;
    }
    return static_cast<uint64_t>(read_unsigned({bytes, size}, order_));
  }

  // Signed values are only hashed or skipped, so they need no sign.
  [[gnu::always_inline]] uint64_t leb() {
    uint64_t value = byte();
    if (value < 0x80) [[likely]]
      return value;
    value &= 0x7f;
    for (unsigned shift = 7;; shift = std::min(shift + 7, 63U)) {
      const uint64_t next = byte();
      value |= (next & 0x7f) << shift;
      if (next < 0x80) return value;
    }
  }

  const char* string() {
    const uint8_t* start = at_;
    while (byte() != 0) {
    }
    return reinterpret_cast<const char*>(start);
  }

  // Reads a unit's length, ends the cursor there, and returns the size of the unit's offsets.
  unsigned enter_unit() {
    uint64_t length = fixed(4);
    const bool wide = length == 0xffffffff;
    if (wide) length = fixed(8);
    at_ = skip(length);
    end_ = at_ + length;
    return wide ? 8 : 4;
  }
  const uint8_t* end() const { return end_; }

 private:
  [[noreturn, gnu::noinline]] static void overrun() {
    fail("an entry runs past the end of its section");
  }

  const uint8_t* at_;
  const uint8_t* end_;
  ByteOrder order_;
};

}  // namespace padlens
