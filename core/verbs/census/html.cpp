#include <fmt/format.h>

#include "output/words.h"
#include "verbs/census/report.h"

namespace padlens {
namespace {

double share_of(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

OverviewTable heap_table(const HeapSummary& heap, const Page& page) {
  if (!heap.why_unreadable.empty())
    return {.heading = "The heap's blocks are not known",
            .notes = {
                fmt::format("The allocator is {}, and {}.", heap.allocator, heap.why_unreadable)}};
  OverviewTable table{
      .heading = fmt::format("The heap has {} in use, in {} from {}", size_text(heap.bytes),
                             counted(heap.blocks, "block"), heap.allocator),
      .titles = {"bytes", "share", "blocks", "type", "known", "held by"},
      .text_columns = 3,
      .notes = {heap_text(heap)}};
  for (const HeapRow& row : heap.rows)
    table.rows.push_back(
        {{size_text(row.bytes), share_text(row.bytes, heap.bytes), std::to_string(row.blocks),
          blocks_text(row, page), std::string(row.type ? name_of(row.evidence) : "-"),
          holder_text(row, page)},
         row.type.value_or(""),
         share_of(row.bytes, heap.bytes)});
  return table;
}

OverviewTable globals_table(const Globals& globals, const Page& page) {
  OverviewTable table{
      .heading = fmt::format("The file's writable variables take {}", size_text(globals.bytes)),
      .titles = {"bytes", "share", "type", "variable"},
      .text_columns = 2};
  for (const auto& [name, type] : globals.rows)
    table.rows.push_back({{size_text(type->size), share_text(type->size, globals.bytes),
                           type_text(*type, page), name},
                          type->innermost().name,
                          share_of(type->size, globals.bytes)});
  return table;
}

}  // namespace

std::vector<OverviewTable> overview_of(const CensusReport& report) {
  constexpr size_t kWidth = 200;
  const Page page({.width = kWidth});
  std::vector<OverviewTable> tables = {report.heap ? heap_table(*report.heap, page)
                                                   : globals_table(report.globals.value(), page)};
  for (const std::string& problem : report.problems)
    tables.front().notes.push_back(fmt::format("Note: {}.", problem));
  if (report.savings.empty()) return tables;
  OverviewTable& savings = tables.emplace_back(OverviewTable{
      .heading = "What would save most, each reckoned alone", .titles = {"saves", "change"}});
  for (const Saving& saving : report.savings)
    savings.rows.push_back({{size_text(saving.bytes), change_text(saving, page)},
                            saving.type,
                            share_of(saving.bytes, report.savings.front().bytes)});
  return tables;
}

}  // namespace padlens
