#include "verbs/abi/abi.h"

#include "abi/engine.h"
#include "abi/retarget.h"
#include "abi/targets.h"
#include "support/error.h"

namespace padlens {

AbiComparison compare_abis(const Type& record, std::optional<uint64_t> pack, TypeArena& arena) {
  derive(record);
  // Fails for all targets alike if a nested record cannot be reproduced.
  retarget(record, *record.target, pack, arena);
  AbiComparison comparison{record};
  for (const Target& target : compared_targets()) {
    try {
      comparison.outcomes.push_back({&target, &retarget(record, target, pack, arena)});
    } catch (const Error& error) {
      comparison.outcomes.push_back({&target, nullptr, error.what()});
    }
  }
  return comparison;
}

}  // namespace padlens
