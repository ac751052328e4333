// The report of `abi`.
#pragma once

#include "model/type.h"
#include "output/json.h"
#include "output/page.h"

namespace padlens {

struct AbiComparison {
  struct Outcome {
    const Target* target = nullptr;
    const Type* type = nullptr;  // Null if the target declines, for the reason in `problem`.
    std::string problem;
  };

  const Type& type;
  std::string rules;  // Those that were inferred for the record, such as a pack.
  std::vector<Outcome> outcomes;
};

void print(const AbiComparison& comparison, Page& page);
Json json_of(const AbiComparison& comparison);

}  // namespace padlens
