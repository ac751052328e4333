#include "verbs/reorder/reorder.h"

#include "verbs/operands.h"
#include "verbs/reorder/source.h"

namespace padlens {
namespace {

constexpr RepeatedOption kPin{
    {.name = "--pin", .value = "MEMBER", .help = "Keep this member at its place in the order"}};
constexpr Flag kFreeFirst{
    {.name = "--free-first", .help = "Let a C record's first record member move"}};
constexpr Flag kExplicit{{.name = "--explicit", .help = "Keep the order and name each hole"}};

uint64_t lines_for(uint64_t size, uint32_t line_size) {
  return round_up(size, line_size) / line_size;
}

ReorderReport analyse(Context& context, const Type& record) {
  const uint32_t line_size = context.line_size(record);
  if (context.options[kExplicit]) {
    const uint64_t lines = lines_for(record.size, line_size);
    return {.reordering = unmoved(record),
            .source = explicit_source(record, context.program),
            .names_holes = true,
            .lines_before = lines,
            .lines_after = lines};
  }
  return report_on_order(
      reorder(record, {.pinned = context.options[kPin], .free_first = context.options[kFreeFirst]}),
      line_size, context.program);
}

Answer run(Context& context) {
  return answer_for_each_record(
      context, [&](const Type& record) { return analyse(context, with_what_if(context, record)); });
}

}  // namespace

ReorderReport report_on_order(Reordering reordering, uint32_t line_size, Program& program) {
  ReorderReport report{.reordering = std::move(reordering)};
  report.source = reordered_source(report.reordering, program);
  report.lines_before = lines_for(report.reordering.type.size, line_size);
  report.lines_after = lines_for(report.reordering.size, line_size);
  return report;
}

Verb reorder_verb() {
  return {.name = "reorder",
          .summary = "The smallest safe member order, as source",
          .operands = "EXPR | TYPE",
          .shell_operands = "PROGRAM TYPE...",
          .options = {option::kAbi, option::kPack, option::kCacheLine, option::kCall, option::kPick,
                      option::kTypesFrom, kPin, kFreeFirst, kExplicit},
          .run = run};
}

}  // namespace padlens
