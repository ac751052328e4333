#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace padlens {

// Folds `value` into `seed`; order matters. One wide multiply, since the index calls it per DIE.
inline uint64_t mix(uint64_t seed, uint64_t value) {
  const __uint128_t product =
      static_cast<__uint128_t>((seed ^ 0x2d358dccaa6c78a5U) + (value * 0xff51afd7ed558ccdU)) *
      0x9e3779b97f4a7c15U;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t mix(uint64_t seed, std::string_view text) {
  return mix(seed, std::hash<std::string_view>{}(text));
}

}  // namespace padlens
