#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <span>
#include <utility>

namespace padlens {

constexpr uint64_t round_up(uint64_t value, uint64_t step) {
  if (step <= 1) return value;
  // Nearly every step is a power of two, and a division is slow.
  return std::has_single_bit(step) ? (value + step - 1) & -step : (value + step - 1) / step * step;
}

// An offset or a size in bits. Plain integers count bytes, so the two cannot be mixed.
class Bits {
 public:
  constexpr Bits() = default;
  constexpr explicit Bits(uint64_t count) : count_(count) {}
  static constexpr Bits of_bytes(uint64_t bytes) { return Bits(bytes * 8); }

  constexpr uint64_t count() const { return count_; }
  constexpr uint64_t floor_bytes() const { return count_ / 8; }
  constexpr uint64_t ceil_bytes() const { return (count_ + 7) / 8; }
  constexpr unsigned spare_bits() const { return count_ % 8; }
  constexpr bool is_zero() const { return count_ == 0; }
  constexpr Bits aligned_to(uint64_t bytes) const { return Bits(round_up(count_, bytes * 8)); }

  constexpr Bits operator+(Bits other) const { return Bits(count_ + other.count_); }
  constexpr Bits operator-(Bits other) const { return Bits(count_ - other.count_); }
  constexpr Bits operator*(uint64_t times) const { return Bits(count_ * times); }
  constexpr Bits& operator+=(Bits other) { return *this = *this + other; }
  constexpr bool operator==(const Bits&) const = default;
  constexpr std::strong_ordering operator<=>(const Bits&) const = default;

 private:
  uint64_t count_ = 0;
};

struct BitRange {
  Bits offset;
  Bits size;

  static constexpr BitRange between(Bits begin, Bits end) { return {begin, end - begin}; }
  static constexpr BitRange of_bytes(uint64_t first, uint64_t count) {
    return {Bits::of_bytes(first), Bits::of_bytes(count)};
  }

  constexpr Bits end() const { return offset + size; }
  constexpr BitRange moved_by(Bits distance) const { return {offset + distance, size}; }
  constexpr uint64_t first_byte() const { return offset.floor_bytes(); }
  constexpr uint64_t bytes_touched() const { return end().ceil_bytes() - first_byte(); }
  constexpr bool is_whole_bytes() const {
    return offset.spare_bits() == 0 && size.spare_bits() == 0;
  }
  constexpr bool overlaps(BitRange other) const {
    return std::max(offset, other.offset) < std::min(end(), other.end());
  }
  constexpr bool operator==(const BitRange&) const = default;
};

// Offset 0 is the lowest bit of a byte on little-endian targets and the highest on big-endian.
enum class ByteOrder : uint8_t { kLittle, kBig };

// The bits of byte number `byte` that lie in `range`.
constexpr uint8_t bits_in_byte(BitRange range, uint64_t byte, ByteOrder order) {
  const uint64_t base = byte * 8;
  const uint64_t from = std::clamp(range.offset.count(), base, base + 8) - base;
  const uint64_t to = std::clamp(range.end().count(), base, base + 8) - base;
  const unsigned run = (1U << (to - from)) - 1;
  return run << (order == ByteOrder::kLittle ? from : 8 - to);
}

// Sets the bits of `range` in a mask whose first byte is byte number `mask_start`.
inline void set_bits(std::span<uint8_t> mask, uint64_t mask_start, BitRange range,
                     ByteOrder order) {
  const uint64_t first = std::max(range.first_byte(), mask_start);
  const uint64_t last = std::min<uint64_t>(range.end().ceil_bytes(), mask_start + mask.size());
  if (first >= last) return;
  mask[first - mask_start] |= bits_in_byte(range, first, order);
  mask[last - 1 - mask_start] |= bits_in_byte(range, last - 1, order);
  if (last - first > 2) std::fill_n(&mask[first + 1 - mask_start], last - first - 2, 0xff);
}

// Up to 16 bytes as an unsigned number.
inline __uint128_t read_unsigned(std::span<const uint8_t> bytes, ByteOrder order) {
  __uint128_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | bytes[order == ByteOrder::kBig ? i : bytes.size() - 1 - i];
  }
  return value;
}

// Fills `bytes` with a number, extended with zeros or cut to fit.
inline void write_unsigned(std::span<uint8_t> bytes, __uint128_t value, ByteOrder order) {
  for (size_t i = 0; i < bytes.size(); ++i, value >>= 8)
    bytes[order == ByteOrder::kBig ? bytes.size() - 1 - i : i] = static_cast<uint8_t>(value);
}

// The low `width` bits of a number, with the highest of them repeated above.
inline __uint128_t sign_extended(__uint128_t value, Bits width) {
  if (width.is_zero() || width >= Bits(128)) return value;
  const __uint128_t sign = __uint128_t{1} << (width.count() - 1);
  return ((value & ((sign << 1) - 1)) ^ sign) - sign;
}

// Up to 128 bits as an unsigned number; `bytes` starts with the first byte that `range` touches.
inline __uint128_t read_bits(std::span<const uint8_t> bytes, BitRange range, ByteOrder order) {
  if (range.is_whole_bytes()) return read_unsigned(bytes.first(range.size.floor_bytes()), order);
  __uint128_t value = 0;
  const uint64_t width = range.size.count();
  for (uint64_t i = 0; i < width; ++i) {
    const uint64_t bit = range.offset.spare_bits() + (order == ByteOrder::kBig ? i : width - 1 - i);
    value =
        value << 1 | (bytes[bit / 8] >> (order == ByteOrder::kBig ? 7 - (bit % 8) : bit % 8) & 1);
  }
  return value;
}

}  // namespace padlens
