#include "verbs/show/report.h"

namespace padlens {
namespace {

std::string_view kind_name(const MemberNode& node) {
  constexpr std::array<std::string_view, 7> kRoles = {
      "field", "bit-field", "base", "virtual base", "vtable pointer", "tag", "variant"};
  return node.type->innermost().kind == Kind::kOpaque ? "unknown"
                                                      : kRoles.at(static_cast<size_t>(node.role));
}

// A thread's variables count as global here.
Json place_json(std::optional<Place> place) {
  return place ? Json(name_of(place == Place::kThreadLocal ? Place::kGlobal : *place)) : Json();
}

Json member_json(const MemberNode& member);

void add_value_and_members(const MemberNode& node, Json& json) {
  json["value"] = or_null(node.value);
  if (node.is_pointer) json["points_to"] = place_json(node.points_to);
  if (node.flaw != Flaw::kNone) json["problem"] = name_of(node.flaw);
  if (node.elements)
    json["elements"] = {{"type", node.elements->type->name},
                        {"count", node.elements->count},
                        {"capacity", node.elements->capacity}};
  if (const Type& type = node.type->bare(); type.kind == Kind::kArray) {
    json["count"] = type.count;
    json["stride"] = type.element->size;
  }
  Json members = Json::array();
  for (const MemberNode& member : node.members) members.push_back(member_json(member));
  json["members"] = std::move(members);
}

Json member_json(const MemberNode& member) {
  Json entry = Json::object();
  entry["name"] = member.name;
  entry["type"] = member.type->name;
  entry["kind"] = kind_name(member);
  entry["bit_offset"] = member.range.offset.count();
  entry["bit_size"] = member.range.size.count();
  add_value_and_members(member, entry);
  return entry;
}

Json references_json(const References& references) {
  Json list = Json::array();
  for (const Reference& reference : references.found) {
    const bool is_known = reference.holder != nullptr;
    list.push_back({{"address", or_null(reference.address)},
                    {"type", is_known ? Json(reference.holder->name) : Json()},
                    {"path", is_known ? Json(reference.path) : Json()},
                    {"storage", reference.address ? place_json(reference.place) : Json()},
                    {"offset", reference.offset}});
  }
  return list;
}

void add_bytes(const ObjectReport& report, Json& json) {
  const ObjectReport::Bytes& bytes = *report.bytes;
  json["padding_mask"] = hex(bytes.of_type.padding);
  json["unknown_mask"] = hex(bytes.of_type.unknown);
  if (report.has_value) {
    json["bytes"] = hex(bytes.content.bytes);
    json["unused_mask"] = hex(bytes.unused);
    json["unavailable_mask"] = hex(bytes.content.missing);
  }
  Json& holes = json["holes"] = Json::array();
  for (const ObjectReport::Hole& hole : bytes.holes) {
    holes.push_back(range_json(hole.range));
    if (report.has_value) holes.back()["content"] = hole.content.empty() ? "zero" : hole.content;
  }
  if (bytes.never_written) json["never_written_mask"] = hex(*bytes.never_written);
}

}  // namespace

Json json_of(const ObjectReport& report) {
  const Type& type = *report.tree.type;
  Json json = {{"type", type.name},
               {"size", type.size},
               {"align", type.align},
               {"padding_bits", type.padding_bits.count()},
               {"unknown_bits", type.unknown_bits.count()},
               {"abi", type.target->name}};
  if (report.has_value)
    json.update({{"address", or_null(report.address)}, {"storage", place_json(report.storage)}});
  if (report.bytes) add_bytes(report, json);
  if (report.has_value) json["nonzero_padding_bytes"] = report.dirty_padding_bytes;
  if (report.marked_byte) json["marked_byte"] = *report.marked_byte;
  if (!report.sharing.lines.empty()) json["false_sharing"] = sharing_json(report.sharing);
  json["notes"] = report.notes;
  add_value_and_members(report.tree, json);
  for (const auto& [address, item] : report.items) {
    json["items"].push_back(member_json(item));
    json["items"].back()["address"] = address;
  }
  if (report.references) json["references"] = references_json(*report.references);
  if (report.marked_byte) json["at_offset"] = report.at_marked_byte;
  return json;
}

Json json_of(const FrameReport& report) {
  Json variables = Json::array();
  for (const FrameReport::Local& local : report.locals) {
    variables.push_back({{"name", local.name},
                         {"type", local.type->name},
                         {"size", local.type->size},
                         {"padding_bits", local.type->padding_bits.count()},
                         {"nonzero_padding_bytes", local.padding.dirty_bytes},
                         {"unavailable_padding_bytes", local.padding.unavailable_bytes}});
    Json& entry = variables.back();
    if (!local.value.empty()) entry["value"] = local.value;
    if (local.points_to) entry["points_to"] = place_json(local.points_to);
    if (local.flaw != Flaw::kNone) entry["problem"] = name_of(local.flaw);
    if (!local.flawed_member.empty()) entry["problem_in"] = local.flawed_member;
  }
  return {{"variables", std::move(variables)}};
}

}  // namespace padlens
