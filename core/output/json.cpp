#include "output/json.h"

#include "support/error.h"
#include "support/limits.h"

namespace padlens {
namespace {

void add_shape(Json& json, const MemberNode& node);

Json member_json(const MemberNode& node) {
  Json json = Json::object();
  json["name"] = node.name;
  json["type"] = node.type->name;
  json["kind"] = node.type->innermost().kind == Kind::kOpaque ? "unknown" : role_name(node.role);
  json["bit_offset"] = node.range.offset.count();
  json["bit_size"] = node.range.size.count();
  add_shape(json, node);
  return json;
}

void add_shape(Json& json, const MemberNode& node) {
  json["value"] = or_null(node.value);
  if (const Type& type = node.type->bare(); type.kind == Kind::kArray) {
    json["count"] = type.count;
    json["stride"] = type.element->size;
  }
  Json members = Json::array();
  for (const MemberNode& member : node.members) members.push_back(member_json(member));
  json["members"] = std::move(members);
}

}  // namespace

std::string_view role_name(Role role) {
  constexpr std::array<std::string_view, 5> kNames = {"field", "bit-field", "base", "virtual base",
                                                      "vtable pointer"};
  return kNames.at(static_cast<size_t>(role));
}

std::string json_text(const Json& body) {
  const std::string text = body.dump(1, ' ', true, Json::error_handler_t::replace);
  return fmt::format("{{\n \"format\": {},{}\n", kJsonFormat, std::string_view(text).substr(1));
}

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string json_string(const std::string& text) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  return std::ranges::all_of(text, is_plain) ? '"' + text + '"' : json_line(text);
}

Json show_json(const Object& object, const MemberNode& tree) {
  const Type& type = *object.type;
  Json json = {{"type", type.name},
               {"size", type.size},
               {"align", type.align},
               {"padding_bits", type.padding_bits.count()},
               {"unknown_bits", type.unknown_bits.count()},
               {"abi", type.target->name}};
  if (object.content) json["address"] = or_null(object.address);
  if (type.size <= limits::kMaskBytes) {
    const ObjectMasks masks = masks_of(object);
    json["padding_mask"] = hex(masks.padding);
    json["unknown_mask"] = hex(masks.unknown);
    if (object.content) {
      json["bytes"] = hex(masks.bytes);
      json["unused_mask"] = hex(masks.unused);
      json["unavailable_mask"] = hex(masks.unavailable);
    }
    Json& holes = json["holes"] = Json::array();
    for (const BitRange hole : runs_of(masks.padding, 0, type.target->order)) {
      holes.push_back({{"bit_offset", hole.offset.count()}, {"bit_size", hole.size.count()}});
      if (!object.content) continue;
      const std::string content = residue_in(hole, object).text;
      holes.back()["content"] = content.empty() ? "zero" : content;
    }
    if (object.never_written) json["never_written_mask"] = hex(object.never_written(object));
  }
  if (object.content) {
    Coverage coverage;
    json["nonzero_padding_bytes"] = tally_padding(object, tree.range, coverage).dirty_bytes;
  }
  if (object.marked_byte) json["marked_byte"] = *object.marked_byte;
  json["notes"] = object.notes;
  add_shape(json, tree);
  return json;
}

Json frame_json(const std::vector<FrameRecord>& records) {
  Json variables = Json::array();
  for (const FrameRecord& record : records) {
    variables.push_back({{"name", record.name},
                         {"type", record.type->name},
                         {"size", record.type->size},
                         {"padding_bits", record.type->padding_bits.count()},
                         {"nonzero_padding_bytes", record.padding.dirty_bytes},
                         {"unavailable_padding_bytes", record.padding.unavailable_bytes}});
  }
  return {{"variables", std::move(variables)}};
}

}  // namespace padlens
