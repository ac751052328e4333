// What can be wrong with a pointer or a container, and the few facts of a container that reports
// give.
#pragma once

#include <array>

#include "model/type.h"

namespace padlens {

enum class Flaw : uint8_t {
  kNone,
  kFreed,     // It leads into a heap block that was freed.
  kUnmapped,  // It leads to where there is no memory.
  kNoVtable,
  kWildSize,
  kCycle,
  kBrokenLink,
  kWrongCount,  // Its nodes are more or fewer than its size says.
  kUnreadable,  // Some of what it holds is missing from the core.
  kBadState,    // A variant's index, or an optional's flag, has a value that it can never have.
  kBadElement,  // One of its first elements has a flaw.

};

// As JSON has it.
inline std::string_view name_of(Flaw flaw) {
  constexpr std::array kNames = {"",           "freed",     "unmapped",    "no vtable",
                                 "wild size",  "cycle",     "broken link", "wrong count",
                                 "unreadable", "bad state", "bad element"};
  return kNames.at(std::to_underlying(flaw));
}

struct ElementCount {
  const Type* type = nullptr;
  uint64_t count = 0;
  uint64_t capacity = 0;
};

}  // namespace padlens
