#include "model/holders.h"
#include "verbs/reorder/report.h"

namespace padlens {

Json json_of(const ReorderReport& report) {
  const Reordering& reordering = report.reordering;
  const Type& type = reordering.type;
  Json order = Json::array();
  Json moved = Json::array();
  for (size_t i = 0; i < reordering.members.size(); ++i) {
    const Member& member = reordering.members[i];
    if (member.is_field()) order.push_back(label_of(member));
    if (reordering.moved[i]) moved.push_back(label_of(member));
  }
  Json moves = Json::array();
  for (const Move& move : report.moves)
    moves.push_back({{"member", move.member}, {"after", or_null(move.after)}});
  return {
      {"type", type.name},
      {"size", type.size},
      {"best_size", reordering.size},
      {"lower_bound", reordering.lower_bound},
      {"is_smallest", reordering.is_proven_smallest},
      {"cache_lines_saved", report.lines_before - report.lines_after},
      {"order", std::move(order)},
      {"moved", std::move(moved)},
      {"moves", std::move(moves)},
      {"rewrite_command", report.rewrite_command.empty() ? Json() : Json(report.rewrite_command)},
      {"cautions", reordering.cautions},
      {"source", report.source}};
}

Json json_of(const PatchReport& report) {
  Json types = Json::array();
  for (const auto& [order, why_declined] : report.outcomes) {
    types.push_back(json_of(order));
    types.back()["declined"] = why_declined.empty() ? Json() : Json(why_declined);
  }
  return {{"patch", report.diff}, {"types", std::move(types)}};
}

}  // namespace padlens
