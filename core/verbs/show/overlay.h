// Lays a type over bytes that the user chose: --at, --count and --data, also under --abi and
// --pack.
#pragma once

#include "verbs/context.h"

namespace padlens {

constexpr TextOption kAt{
    {.name = "--at", .value = "ADDRESS", .help = "Lay the type over the memory there"}};
constexpr TextOption kData{{.name = "--data",
                            .value = "FILE",
                            .help = "Lay the type over a file of records",
                            .names_input = true}};
constexpr NumberOption kCount{{.name = "--count", .value = "N", .help = "Take N objects in a row"}};

inline bool has_overlay(const Options& options) {
  return !options[kAt].empty() || !options[kData].empty() || options[kCount] ||
         !options[option::kAbi].empty() || options[option::kPack];
}

void apply_overlay(Context& context, Object& object);

}  // namespace padlens
