#include "verbs/show/report.h"

namespace padlens {
namespace {

std::string_view kind_name(const MemberNode& node) {
  constexpr std::array<std::string_view, 5> kRoles = {"field", "bit-field", "base", "virtual base",
                                                      "vtable pointer"};
  return node.type->innermost().kind == Kind::kOpaque ? "unknown"
                                                      : kRoles.at(static_cast<size_t>(node.role));
}

void add_value_and_members(const MemberNode& node, Json& json) {
  json["value"] = or_null(node.value);
  if (const Type& type = node.type->bare(); type.kind == Kind::kArray) {
    json["count"] = type.count;
    json["stride"] = type.element->size;
  }
  Json members = Json::array();
  for (const MemberNode& member : node.members) {
    Json entry = Json::object();
    entry["name"] = member.name;
    entry["type"] = member.type->name;
    entry["kind"] = kind_name(member);
    entry["bit_offset"] = member.range.offset.count();
    entry["bit_size"] = member.range.size.count();
    add_value_and_members(member, entry);
    members.push_back(std::move(entry));
  }
  json["members"] = std::move(members);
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
  if (report.has_value) json["address"] = or_null(report.address);
  if (report.bytes) add_bytes(report, json);
  if (report.has_value) json["nonzero_padding_bytes"] = report.dirty_padding_bytes;
  if (report.marked_byte) json["marked_byte"] = *report.marked_byte;
  json["notes"] = report.notes;
  add_value_and_members(report.tree, json);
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
  }
  return {{"variables", std::move(variables)}};
}

}  // namespace padlens
