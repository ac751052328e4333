#include "verbs/why/why.h"

#include "verbs/operands.h"
#include "verbs/why/report.h"

namespace padlens {
namespace {

Answer run(Context& context) {
  return answer_for_each_record(
      context, [&](const Type& record) { return explain(with_what_if(context, record)); });
}

}  // namespace

Verb why_verb() {
  return {
      .name = "why",
      .summary = "How each offset and each hole follows from the alignment rules",
      .operands = "EXPR | TYPE",
      .shell_operands = "PROGRAM TYPE...",
      .options = {option::kAbi, option::kPack, option::kCall, option::kPick, option::kTypesFrom},
      .run = run};
}

}  // namespace padlens
