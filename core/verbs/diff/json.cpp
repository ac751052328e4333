#include "verbs/diff/report.h"

namespace padlens {
namespace {

std::vector<std::string> names_of(const std::vector<const ScannedType*>& types) {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const ScannedType* type : types) names.push_back(type->name);
  return names;
}

Json range_or_null(std::optional<BitRange> range) { return range ? range_json(*range) : Json(); }

Json numbers_json(const std::vector<NumberChange>& changes) {
  Json list = Json::array();
  for (const auto& [name, before, after] : changes)
    list.push_back({{"name", name}, {"old", or_null(before)}, {"new", or_null(after)}});
  return list;
}

Json member_change_json(const MemberChange& member) {
  Json json = {{"change", name_of(member.kind)},
               {"name", member.name},
               {"old", range_or_null(member.before)},
               {"new", range_or_null(member.after)}};
  const auto add_both = [&](const char* key, const auto& pair) {
    if (!pair) return;
    json["old"][key] = pair->first;
    json["new"][key] = pair->second;
  };
  add_both("stride", member.strides);
  add_both("type", member.types);
  if (!member.old_name.empty()) json["old"]["name"] = member.old_name;
  return json;
}

// What the change of a record and that of an enum both have.
Json change_json(const auto& change) {
  return {{"type", change.after->name},       {"old_type", change.before->name},
          {"file", change.after->place.file}, {"old_size", change.before->size},
          {"new_size", change.after->size},   {"caused_by", Json::array()},
          {"members", Json::array()},         {"new_holes", Json::array()}};
}

Json record_change_json(const TypeChange& change) {
  Json json = change_json(change);
  json["caused_by"] = change.caused_by;
  for (const MemberChange& member : change.members)
    json["members"].push_back(member_change_json(member));
  for (const BitRange hole : change.new_holes) json["new_holes"].push_back(range_json(hole));
  if (!change.slots.empty()) json["slots"] = numbers_json(change.slots);
  return json;
}

}  // namespace

Json json_of(const BuildDiff& diff) {
  Json json = {{"compared", diff.compared},
               {"changes", Json::array()},
               {"renames", Json::array()},
               {"added", names_of(diff.added)},
               {"removed", names_of(diff.removed)}};
  for (const EnumChange& change : diff.enum_changes) {
    json["changes"].push_back(change_json(change));
    json["changes"].back()["values"] = numbers_json(change.values);
  }
  for (const TypeChange& change : diff.changes)
    json["changes"].push_back(record_change_json(change));
  for (const TypeChange& change : diff.renames)
    json["renames"].push_back(record_change_json(change));
  return json;
}

Json json_of(const CensusDiff& diff) {
  Json rows = Json::array();
  for (const auto& [row, blocks, bytes] : diff.rows) {
    rows.push_back({{"type", or_null(row.type)},
                    {"held_by", or_null(row.held_by)},
                    {"form", name_of(row.form)},
                    {"reachable", row.is_reachable},
                    {"old_blocks", blocks[0]},
                    {"new_blocks", blocks[1]},
                    {"old_bytes", bytes[0]},
                    {"new_bytes", bytes[1]}});
  }
  Json types = Json::array();
  for (const auto& [row, counts, bytes] : diff.types) {
    types.push_back({{"type", or_null(row.type)},
                     {"old_count", counts[0]},
                     {"new_count", counts[1]},
                     {"old_bytes", bytes[0]},
                     {"new_bytes", bytes[1]}});
  }
  return {{"old_heap_bytes", or_null(diff.heap_bytes[0])},
          {"new_heap_bytes", or_null(diff.heap_bytes[1])},
          {"heap", diff.has_rows ? std::move(rows) : Json()},
          {"types", std::move(types)}};
}

Json json_of(const ValueDiff& diff) {
  constexpr std::array kKinds = {"member", "padding", "unused", "unknown"};
  Json differences = Json::array();
  for (const ValueDiff::Difference& difference : diff.differences) {
    differences.push_back({{"kind", kKinds.at(std::to_underlying(difference.kind))},
                           {"name", difference.name},
                           {"bit_offset", difference.range.offset.count()},
                           {"bit_size", difference.range.size.count()},
                           {"values", difference.values}});
  }
  return {
      {"type", diff.type->name},
      {"only_in_padding", diff.member_bytes + diff.unused_bytes == 0 && diff.padding_bytes != 0},
      {"member_bytes", diff.member_bytes},
      {"padding_bytes", diff.padding_bytes},
      {"unused_bytes", diff.unused_bytes},
      {"unavailable_bytes", diff.unavailable_bytes},
      {"has_more", diff.has_more},
      {"differences", std::move(differences)}};
}

}  // namespace padlens
