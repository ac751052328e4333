// The kinds of memory that an address can be in.
#pragma once

#include <cstdint>
#include <string_view>

namespace padlens {

enum class Place : uint8_t {
  kUnmapped,
  kStack,
  kHeap,
  kGlobal,
  kCode,
  kMapped,
  kThreadLocal,
  // Only `verdict_on` gives these two.
  kNull,
  kFreed
};

std::string_view name_of(Place place);

}  // namespace padlens
