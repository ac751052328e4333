#include "verbs/census/census.h"

#include "value/graph/instances.h"
#include "value/value_text.h"
#include "verbs/census/audit.h"
#include "verbs/census/tally.h"
#include "verbs/objects.h"
#include "verbs/operands.h"

namespace padlens {
namespace {

constexpr Flag kDirty{{.name = "--dirty", .help = "Audit what padding and unused bytes hold"}};

Instances list_instances(Context& context, const Population& population, const Type& type,
                         size_t most_listed) {
  Instances instances{.type = &type, .addresses = instances_of(population, type)};
  for (const uint64_t address :
       std::span(instances.addresses).first(std::min(most_listed, instances.addresses.size())))
    instances.first_few.push_back(
        {address_text(address, &context.space()), name_of(context.space().place_of(address))});
  return instances;
}

Answer run(Context& context) {
  context.need_process("A census");
  const Type* only = context.request.operands.empty()
                         ? nullptr
                         : resolve(context, context.request.text(), Want::kType).type;
  const auto [population, is_whole] = take_census(context);
  constexpr size_t kListed = 20;
  CensusReport report{.most_listed = context.most_listed(kListed),
                      .heap_bytes = population.heap_bytes,
                      .unattributed_bytes = population.unattributed_bytes,
                      .skipped_pointers = population.bad_pointers,
                      .problems = population.problems};
  if (only != nullptr)
    report.instances = list_instances(context, population, *only,
                                      context.options[option::kJson] ? 0 : report.most_listed);
  if (context.options[kDirty])
    report.dirty_holes = audit_holes(population, only, context.space(), context.console);
  context.release_process();
  report.tally = count_by_type(population);
  if (only != nullptr)
    std::erase_if(report.tally.rows,
                  [&](const CensusRow& row) { return !is_same_type(*row.type, *only); });
  return context.answer(report, is_whole ? Status::kDone : Status::kError);
}

}  // namespace

Verb census_verb() {
  return {.name = "census",
          .summary = "The objects in memory by type, and what their padding costs and holds",
          .operands = "[TYPE]",
          .shell_operands = "PROGRAM --core CORE [TYPE]",
          .options = {option::kAll, option::kPick, option::kTop, kDirty},
          .run = run};
}

}  // namespace padlens
