// The report of `reorder`.
#pragma once

#include "abi/smallest_order.h"
#include "output/json.h"
#include "output/page.h"

namespace padlens {

struct Move {
  std::string member;
  std::optional<std::string> after;  // Nothing if it goes to the front.
};

struct ReorderReport {
  Reordering reordering;
  std::vector<Move> moves;  // To be made in this order.
  std::string source;
  // The clang-reorder-fields command that makes the moves in initialisers too. It may be empty.
  std::string rewrite_command;
  // The order was kept, and the source names each hole.
  bool names_holes = false;
  uint64_t lines_before = 0;  // Cache lines.
  uint64_t lines_after = 0;
};

// What `--patch` has to say of each record.
struct PatchReport {
  struct Outcome {
    ReorderReport order;
    std::string why_declined;  // Empty if the diff has it.
  };

  std::vector<Outcome> outcomes;
  std::string diff;
};

std::string moves_text(const std::vector<Move>& moves);
Json json_of(const PatchReport& report);
void print(const ReorderReport& report, Page& page);
Json json_of(const ReorderReport& report);

}  // namespace padlens
