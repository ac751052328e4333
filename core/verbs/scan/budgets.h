// Promises about types that a build can be checked against: no padding, no false sharing, or a
// largest size.
#pragma once

#include "verbs/context.h"
#include "verbs/scan/report.h"

namespace padlens {

constexpr RepeatedOption kNoPadding{
    {.name = "--no-padding", .value = "GLOB", .help = "Budget: such types have no padding"}};
constexpr RepeatedOption kBudget{{.name = "--budget",
                                  .value = "GLOB=BYTES",
                                  .help = "Budget: such types are at most this large"}};
constexpr RepeatedOption kNoFalseSharing{
    {.name = "--no-false-sharing",
     .value = "GLOB",
     .help = "Budget: such types and globals have no false sharing"}};
constexpr TextOption kBudgetFile{{.name = "--budgets",
                                  .value = "FILE",
                                  .help = "Read budgets from a file, one on each line",
                                  .names_input = true}};

// The values of the three options.
struct Budgets {
  std::vector<std::string> no_padding;
  std::vector<std::string> sizes;
  std::vector<std::string> no_false_sharing;

  bool is_empty() const { return no_padding.empty() && sizes.empty() && no_false_sharing.empty(); }
};

// Those on the command line, and those in the file that it names.
Budgets read_budgets(const Options& options);
std::vector<BrokenBudget> broken_budgets(const Budgets& budgets, Program& program,
                                         const ScanReport& report);

}  // namespace padlens
