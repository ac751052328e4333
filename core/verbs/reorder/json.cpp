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
  return {{"type", type.name},
          {"size", type.size},
          {"best_size", reordering.size},
          {"lower_bound", reordering.lower_bound},
          {"is_smallest", reordering.is_proven_smallest},
          {"cache_lines_saved", report.lines_before - report.lines_after},
          {"order", std::move(order)},
          {"moved", std::move(moved)},
          {"cautions", reordering.cautions},
          {"source", report.source}};
}

}  // namespace padlens
