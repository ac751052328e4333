// One record on every compared target.
#pragma once

#include <optional>

#include "model/type.h"

namespace padlens {

struct AbiComparison {
  struct Outcome {
    const Target* target = nullptr;
    const Type* type = nullptr;  // Null if the target declines, for the reason in `problem`.
    std::string problem;
  };

  const Type& type;
  std::vector<Outcome> outcomes;
};

AbiComparison compare_abis(const Type& record, std::optional<uint64_t> pack, TypeArena& arena);

}  // namespace padlens
