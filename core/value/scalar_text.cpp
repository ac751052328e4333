#include "value/scalar_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "support/text.h"

namespace padlens {
namespace {

__uint128_t low_bits(__uint128_t value, uint64_t width) {
  return width >= 128 ? value : value & ((__uint128_t{1} << width) - 1);
}

std::string integer_text(__uint128_t bits, Bits width, bool is_signed) {
  const bool negative = is_signed && !width.is_zero() && (bits >> (width.count() - 1) & 1) != 0;
  return negative ? fmt::format("-{}", low_bits(-bits, width.count())) : fmt::format("{}", bits);
}

struct BinaryFormat {
  int exponent_bits;
  int fraction_bits;
  bool stores_leading_bit = false;
};

long double decode(__uint128_t bits, BinaryFormat format) {
  const __uint128_t fraction = low_bits(bits, format.fraction_bits);
  const int exponent =
      static_cast<int>(low_bits(bits >> format.fraction_bits, format.exponent_bits));
  const int point = format.fraction_bits - (format.stores_leading_bit ? 1 : 0);
  const int all_ones = (1 << format.exponent_bits) - 1;
  const __uint128_t leading =
      exponent != 0 && !format.stores_leading_bit ? __uint128_t{1} << point : 0;
  long double value = std::ldexp(static_cast<long double>(fraction | leading),
                                 std::max(exponent, 1) - (all_ones / 2) - point);
  if (exponent == all_ones) value = low_bits(fraction, point) == 0 ? INFINITY : NAN;
  return (bits >> (format.fraction_bits + format.exponent_bits) & 1) != 0 ? -value : value;
}

std::string float_text(const Type& type, __uint128_t bits) {
  const auto as_double = [](__uint128_t half) {
    return std::bit_cast<double>(static_cast<uint64_t>(half));
  };
  switch (type.float_format) {
    case FloatFormat::kX87:
      return fmt::format("{}", decode(bits, {15, 64, true}));
    case FloatFormat::kX87OrQuad:
      if (bits == 0) return "0";
      return fmt::format("({} as x87, or {:.6g} as a quad)", decode(bits, {15, 64, true}),
                         decode(bits, {15, 112}));
    case FloatFormat::kBrain:
      return fmt::format("{}", static_cast<float>(decode(bits, {8, 7})));
    case FloatFormat::kDoubleDouble:
      return fmt::format("{}", static_cast<long double>(as_double(bits)) + as_double(bits >> 64));
    case FloatFormat::kDecimal:
      return fmt::format("decimal {:#x}", bits);
    case FloatFormat::kIeee:
      break;
  }
  if (type.size == 2) return fmt::format("{}", static_cast<float>(decode(bits, {5, 10})));
  if (type.size == 4) return fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(bits)));
  if (type.size == 8) return fmt::format("{}", as_double(bits));
  // Digits are shown as far as this machine's long double holds them.
  constexpr int kQuadDigits = 113;
  const bool is_exact = low_bits(bits, kQuadDigits - std::numeric_limits<long double>::digits) == 0;
  return fmt::format("{}{}", is_exact ? "" : "~", decode(bits, {15, 112}));
}

std::string enum_text(const Type& type, __uint128_t bits, Bits width) {
  const auto value_of = [&](const Enumerator& item) {
    return static_cast<uint64_t>(low_bits(item.value, type.size * 8));
  };
  const bool negative = type.is_signed && (bits >> (width.count() - 1) & 1) != 0;
  const auto value = static_cast<uint64_t>(
      low_bits(negative ? bits | ~low_bits(~__uint128_t{0}, width.count()) : bits, type.size * 8));
  uint64_t flags = 0;
  for (const Enumerator& item : type.enumerators) {
    if (value_of(item) == value) return item.name;
    if (std::has_single_bit(value_of(item))) flags |= value_of(item);
  }
  // A set of flags has single bits and at most a few unions of them; a count has 3 and 5 too.
  const auto mixed = std::ranges::count_if(
      type.enumerators, [&](const Enumerator& item) { return std::popcount(value_of(item)) > 1; });
  const bool all_made_of_flags = std::ranges::all_of(type.enumerators, [&](const Enumerator& item) {
    return (value_of(item) & ~flags) == 0 || item.value == UINT64_MAX;
  });
  const bool counts_up =
      type.enumerators.size() > 2 &&
      std::ranges::adjacent_find(type.enumerators, [](const auto& a, const auto& b) {
        return b.value != a.value + 1;
      }) == type.enumerators.end();
  if (!all_made_of_flags || counts_up || mixed > std::popcount(flags) || std::popcount(flags) < 2 ||
      (value & flags) == 0) {
    return integer_text(bits, width, type.is_signed);
  }
  std::vector<std::string> names;
  uint64_t rest = value;
  for (const Enumerator& item : type.enumerators) {
    if (!std::has_single_bit(value_of(item)) || (rest & value_of(item)) == 0) continue;
    names.push_back(item.name);
    rest &= ~value_of(item);
  }
  if (rest != 0) names.push_back(fmt::format("{:#x}", rest));
  return fmt::format("{}", fmt::join(names, " | "));
}

}  // namespace

std::string scalar_text(const Type& type, __uint128_t bits, Bits width) {
  if (width.is_zero()) return "";
  switch (type.kind) {
    case Kind::kFloat:
      return float_text(type, bits);
    case Kind::kEnum:
      return enum_text(type, bits, width);
    case Kind::kBool:
      if (bits > 1) return fmt::format("{} (not a bool)", bits);
      return bits != 0 ? "true" : "false";
    case Kind::kCharacter:
      if (bits >= ' ' && bits <= '~') return fmt::format("{} '{}'", bits, static_cast<char>(bits));
      break;
    default:
      break;
  }
  return integer_text(bits, width, type.is_signed);
}

}  // namespace padlens
