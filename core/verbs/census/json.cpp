#include "verbs/census/report.h"

namespace padlens {
namespace {

Json dirty_holes_json(const std::vector<DirtyHole>& holes) {
  Json list = Json::array();
  for (const DirtyHole& hole : holes) {
    list.push_back({{"type", hole.type->name},
                    {"where", hole.where},
                    {"bit_offset", hole.range.offset.count()},
                    {"bit_size", hole.range.size.count()},
                    {"content", hole.content},
                    {"address", hole.address},
                    {"count", hole.count}});
  }
  return list;
}

}  // namespace

Json json_of(const CensusReport& report) {
  Json types = Json::array();
  for (const CensusRow& row : report.tally.rows) {
    types.push_back({{"type", row.type->name},
                     {"count", row.count},
                     {"size", row.type->size},
                     {"padding_bits", row.type->padding_bits.count()},
                     {"bytes", row.type->size * row.count},
                     {"saving", row.saving}});
  }
  Json json = {{"objects", report.tally.objects},
               {"bytes", report.tally.bytes},
               {"total_padding_bits", report.tally.padding.count()},
               {"heap_bytes", report.heap_bytes},
               {"unattributed_bytes", report.unattributed_bytes},
               {"skipped_pointers", report.skipped_pointers},
               {"problems", report.problems},
               {"types", std::move(types)}};
  if (report.instances) json["instances"] = report.instances->addresses;
  if (report.dirty_holes) json["dirty"] = dirty_holes_json(*report.dirty_holes);
  return json;
}

}  // namespace padlens
