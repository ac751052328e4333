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

Json heap_rows_json(const std::vector<HeapRow>& rows) {
  Json list = Json::array();
  for (const HeapRow& row : rows) {
    list.push_back({{"type", or_null(row.type)},
                    {"held_by", or_null(row.held_by)},
                    {"evidence", name_of(row.evidence)},
                    {"blocks", row.blocks},
                    {"bytes", row.bytes},
                    {"form", name_of(row.form)},
                    {"reachable", row.is_reachable}});
    if (row.addresses) list.back()["addresses"] = *row.addresses;
  }
  return list;
}

// The totals are null where there is no heap, or its blocks are not known.
Json heap_json(const std::optional<HeapSummary>& heap) {
  const auto total = [&](uint64_t HeapSummary::* member) {
    return heap && heap->why_unreadable.empty() ? Json((*heap).*member) : Json();
  };
  Json json = {{"allocator", heap ? Json(heap->allocator) : Json()},
               {"heap_bytes", total(&HeapSummary::bytes)},
               {"unattributed_bytes", total(&HeapSummary::untyped_bytes)},
               {"unreachable_bytes", total(&HeapSummary::unreachable_bytes)},
               {"overhead_bytes", total(&HeapSummary::overhead_bytes)},
               {"mapped_bytes", total(&HeapSummary::mapped_bytes)},
               {"heap", heap ? heap_rows_json(heap->rows) : Json::array()},
               {"suggested_hint", nullptr}};
  if (heap && heap->hint) {
    json["suggested_hint"] = {{"path", heap->hint->holder},
                              {"type", or_null(heap->hint->type)},
                              {"bytes", heap->hint->bytes}};
  }
  return json;
}

Json savings_json(const std::vector<Saving>& savings) {
  constexpr std::array kKinds = {"reorder", "idle_members", "spare_capacity", "size_class"};
  Json list = Json::array();
  for (const Saving& saving : savings) {
    Json json = {{"kind", kKinds.at(std::to_underlying(saving.kind))},
                 {"type", saving.type},
                 {"count", saving.count},
                 {"bytes", saving.bytes}};
    if (saving.kind == Saving::Kind::kSpareCapacity) {
      json["held_by"] = or_null(saving.held_by);
    } else {
      json.update({{"size", saving.size}, {"new_size", saving.new_size}});
    }
    for (const IdleMember& member : saving.members)
      json["members"].push_back({{"name", member.name}, {"state", name_of(member.state)}});
    list.push_back(std::move(json));
  }
  return list;
}

}  // namespace

Json json_of(const CensusReport& report) {
  Json types = Json::array();
  for (const CensusRow& row : report.tally.rows) {
    types.push_back({{"type", row.type->name},
                     {"count", row.count},
                     {"inferred", row.inferred},
                     {"size", row.type->size},
                     {"padding_bits", row.type->padding_bits.count()},
                     {"bytes", row.type->size * row.count},
                     {"saving", row.saving}});
  }
  Json json = heap_json(report.heap);
  json.update({{"objects", report.tally.objects},
               {"bytes", report.tally.bytes},
               {"total_padding_bits", report.tally.padding.count()},
               {"skipped_pointers", report.skipped_pointers},
               {"problems", report.problems},
               {"savings", savings_json(report.savings)},
               {"types", std::move(types)}});
  if (report.globals) {
    json["globals"] = Json::array();
    for (const GlobalRow& row : report.globals->rows)
      json["globals"].push_back(
          {{"name", row.name}, {"type", row.type->name}, {"bytes", row.type->size}});
  }
  if (report.instances) json["instances"] = report.instances->addresses;
  if (report.dirty_holes) json["dirty"] = dirty_holes_json(*report.dirty_holes);
  return json;
}

}  // namespace padlens
