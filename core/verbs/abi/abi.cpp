#include "verbs/abi/abi.h"

#include "abi/derivation.h"
#include "abi/retarget.h"
#include "abi/targets.h"
#include "support/error.h"
#include "verbs/abi/report.h"
#include "verbs/operands.h"

namespace padlens {
namespace {

AbiComparison compare_abis(const Type& record, std::optional<uint64_t> pack, TypeArena& arena) {
  derive(record);
  // Fails for all targets alike if a nested record cannot be reproduced.
  retarget(record, *record.target, pack, arena);
  AbiComparison comparison{.type = record, .rules = rules_text(record)};
  for (const Target& target : compared_targets()) {
    try {
      comparison.outcomes.push_back({&target, &retarget(record, target, pack, arena)});
    } catch (const Error& error) {
      comparison.outcomes.push_back({.target = &target, .problem = error.what()});
    }
  }
  return comparison;
}

Answer run(Context& context) {
  return answer_for_each_record(context, [&](const Type& record) {
    return compare_abis(record, context.options[option::kPack], context.arena);
  });
}

}  // namespace

Verb abi_verb() {
  return {.name = "abi",
          .summary = "One type on many ABIs, side by side",
          .operands = "EXPR | TYPE",
          .shell_operands = "PROGRAM TYPE...",
          .options = {option::kPack, option::kCall, option::kPick, option::kTypesFrom},
          .run = run};
}

}  // namespace padlens
