#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "model/bits.h"

namespace padlens {

// The last stands for a type that could be either, as far as the debug info tells.
enum class FloatFormat : uint8_t { kIeee, kBrain, kX87, kDoubleDouble, kDecimal, kX87OrQuad };
enum class RecordAbi : uint8_t { kItanium, kMicrosoft };

// What layout depends on. The defaults describe a 64-bit little-endian System V target.
struct Target {
  std::string_view name;
  ByteOrder order = ByteOrder::kLittle;
  uint8_t pointer_size = 8;
  uint8_t int_size = 4;
  uint8_t long_size = 8;
  uint8_t double_size = 8;
  uint8_t wchar_size = 4;
  uint8_t time_size = 8;
  uint8_t va_list_words = 1;
  // Of any number or pointer. It is smaller than their size on 8-bit and 16-bit machines.
  uint8_t max_scalar_align = 16;
  // Inside a record: of `long long` and `double`, and of `__int128`.
  uint8_t eight_byte_align = 8;
  uint8_t sixteen_byte_align = 16;
  // A _BitInt is aligned like the integer that holds it, but to no more than this.
  uint8_t max_bit_int_align = 8;
  uint8_t long_double_size = 16;
  uint8_t long_double_align = 16;
  FloatFormat long_double_format = FloatFormat::kIeee;
  uint16_t max_vector_align = 1024;
  uint8_t max_atomic_size = 16;
  bool char_is_signed = true;
  bool short_enums = false;  // An enum is as small as its values allow.
  RecordAbi record_abi = RecordAbi::kItanium;
  bool ms_bitfields = false;
  bool unnamed_bitfields_align = false;
  // Whether tail padding is kept from derived classes by the C++11 sense of POD, not C++03's.
  bool cxx11_pod = false;
  uint16_t cache_line = 64;
  std::string_view misaligned_cost;

  // Set in a copy of a target that has the other byte order, for the types that ask for that.
  bool is_reversed = false;

  constexpr bool is_same_machine(const Target& other) const { return name == other.name; }
  constexpr uint8_t pointer_align() const { return std::min(pointer_size, max_scalar_align); }
};

}  // namespace padlens
