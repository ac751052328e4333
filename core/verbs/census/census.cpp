#include "verbs/census/census.h"

#include <future>

#include "support/error.h"
#include "support/parallel.h"
#include "value/graph/instances.h"
#include "value/value_text.h"
#include "verbs/census/audit.h"
#include "verbs/census/globals.h"
#include "verbs/census/heap_rows.h"
#include "verbs/census/hints.h"
#include "verbs/census/savings.h"
#include "verbs/census/tally.h"
#include "verbs/objects.h"
#include "verbs/operands.h"
#include "verbs/show/show.h"

namespace padlens {
namespace {

constexpr Flag kDirty{{.name = "--dirty", .help = "Audit what padding and unused bytes hold"}};
constexpr RepeatedOption kAs{
    {.name = "--as", .value = "PATH=TYPE", .help = "Say what a member or a variable points to"}};
constexpr Flag kBlocks{{.name = "--blocks", .help = "In JSON, give the address of each block"}};

Instances list_instances(Context& context, const Population& population, const Type& type,
                         size_t most_listed) {
  Instances instances{.type = &type, .addresses = instances_of(population, type)};
  for (const uint64_t address :
       std::span(instances.addresses).first(std::min(most_listed, instances.addresses.size())))
    instances.first_few.push_back(
        {address_text(address, &context.space()), name_of(context.space().place_of(address))});
  return instances;
}

// A hint that did nothing must not pass for one that was taken.
void check_hints(std::span<const Hint> hints, Population& population) {
  for (const Hint& hint : hints) {
    const auto has_holder = [&](const Label& label) {
      return population.holders[label.origin.holder] == hint.holder;
    };
    if (std::ranges::any_of(population.labels, [&](const Label& label) {
          return has_holder(label) && label.shape == &population.shapes.of(*hint.type);
        }))
      continue;
    population.problems.push_back(
        fmt::format("--as {}={} changed nothing, as {}", hint.holder, hint.type->name,
                    std::ranges::any_of(population.labels, has_holder)
                        ? "none of the blocks held there can be of that type"
                        : "no block is held there that is not known in another way"));
  }
}

std::string web_page_of(Context& context, const CensusReport& report) {
  WebPage page(std::filesystem::path(context.program.image(0).path).filename());
  for (const OverviewTable& table : overview_of(report)) page.add(table);
  for (const CensusRow& row : report.tally.rows) {
    if (row.type->is_anonymous) continue;
    DrawnType drawn = draw_type(context, *row.type);
    drawn.count = row.count;
    drawn.is_system = row.is_plumbing;
    page.add(drawn);
  }
  return page.text();
}

Answer run(Context& context) {
  const Options& options = context.options;
  const bool has_process = context.space().process().state != ProcessInfo::State::kNone;
  if (has_process || options[kDirty] || !options[kAs].empty())
    context.need_process(has_process ? "A census" : "The heap");
  context.need_debug_info();
  if (options[kBlocks] && !options[option::kJson]) fail("--blocks needs --json.");
  if (options[kDirty] && options[option::kHtml]) fail("--dirty and --html exclude each other.");
  const Type* only = context.request.operands.empty()
                         ? nullptr
                         : resolve(context, context.request.text(), Want::kType).type;
  std::vector<Hint> hints;
  for (const std::string& typed : options[kAs]) hints.push_back(read_hint(context, typed));

  constexpr size_t kListed = 12;
  constexpr size_t kListedAlone = 20;
  CensusReport report{.most_listed = context.most_listed(
                          only != nullptr || options[kDirty] ? kListedAlone : kListed)};
  auto [population, is_whole] = has_process ? take_census(context, hints) : Census();
  if (!has_process) report.globals = count_globals(context.program.module(0), population);
  check_hints(hints, population);
  if (only != nullptr)
    report.instances =
        list_instances(context, population, *only, options[option::kJson] ? 0 : report.most_listed);
  if (options[kDirty])
    report.dirty_holes = audit_holes(population, only, context.space(), context.console);
  // Both go through all blocks, and only the second reads their memory.
  auto batching = std::async(worker_count() > 1 ? std::launch::async : std::launch::deferred,
                             batches_of, std::cref(population));
  const std::vector<IdleRecord> idle =
      has_process ? find_idle_members(population, context.space().memory(), context.console)
                  : std::vector<IdleRecord>();
  context.release_process();

  const std::vector<Batch> batches = batching.get();
  if (has_process)
    report.heap = summarise_heap(population, batches,
                                 options[kBlocks] ? Addresses::kList : Addresses::kLeaveOut);
  WhatIf what_if(batches);
  report.tally = count_by_type(population.shapes, batches, what_if, context.program);
  report.savings = rank_savings(population, batches, report.tally, idle, what_if);
  report.skipped_pointers = population.bad_pointers;
  report.problems = population.problems;
  if (only != nullptr) {
    const Type& wanted = *population.shapes.of(*only).type;
    std::erase_if(report.tally.rows,
                  [&](const CensusRow& row) { return !is_same_type(*row.type, *only); });
    std::erase_if(report.savings, [&](const Saving& saving) { return saving.type != wanted.name; });
  }
  const Status status = is_whole ? Status::kDone : Status::kError;
  return options[option::kHtml] ? Answer{web_page_of(context, report), status}
                                : context.answer(report, status);
}

}  // namespace

Verb census_verb() {
  return {
      .name = "census",
      .summary = "Where the bytes of a heap are, by type, and what would save most",
      .operands = "[TYPE]",
      .shell_operands = "PROGRAM [--core CORE] [TYPE]",
      .options = {option::kAll, option::kPick, option::kTop, kAs, kBlocks, kDirty, option::kHtml},
      .run = run};
}

}  // namespace padlens
