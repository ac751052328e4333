#include "render/saved_scan.h"

#include <fmt/compile.h>

#include "render/json.h"
#include "support/error.h"
#include "support/limits.h"

namespace padlens {
namespace {

void write_members(const std::vector<ScannedMember>& members, size_t indent, std::string& out) {
  out += '[';
  for (const ScannedMember& member : members) {
    out.append(&member == members.data() ? "\n" : ",\n").append(indent, ' ');
    fmt::format_to(std::back_inserter(out),
                   FMT_COMPILE(R"({{"name": {}, "type": {}, "bit_offset": {}, "bit_size": {})"),
                   json_string(member.name), json_string(member.type), member.range.offset.count(),
                   member.range.size.count());
    if (!member.record.empty()) out.append(R"(, "record": )").append(json_string(member.record));
    if (!member.inner.empty())
      write_members(member.inner, indent + 1, out.append(R"(, "inner": )"));
    out += '}';
  }
  out += ']';
}

std::vector<ScannedMember> read_members(const nlohmann::json& list) {
  std::vector<ScannedMember> members;
  for (const nlohmann::json& item : list.get_ref<const nlohmann::json::array_t&>()) {
    members.push_back(
        {item.at("name"),
         item.at("type"),
         {Bits(item.at("bit_offset").get<uint64_t>()), Bits(item.at("bit_size").get<uint64_t>())},
         item.value("record", ""),
         item.contains("inner") ? read_members(item["inner"]) : std::vector<ScannedMember>()});
  }
  return members;
}

ScannedType read_type(const nlohmann::json& item) {
  const nlohmann::json& best = item.at("best_size");
  return {.name = item.at("type"),
          .kind = item.at("kind"),
          .size = item.at("size"),
          .align = item.at("align"),
          .padding = Bits(item.at("padding_bits").get<uint64_t>()),
          .unknown = Bits(item.value<uint64_t>("unknown_bits", 0)),
          .best_size = best.is_null() ? std::nullopt : std::optional(best.get<uint64_t>()),
          .place = {item.at("file"), item.at("line")},
          .members = read_members(item.at("members")),
          .has_namesake = item.value("has_namesake", false)};
}

}  // namespace

std::string write_scan(const std::vector<ScannedType>& types,
                       const std::vector<std::string>& broken_budgets) {
  std::string out = fmt::format("{{\n \"format\": {},\n", kJsonFormat);
  if (!broken_budgets.empty())
    out += fmt::format(" \"broken_budgets\": {},\n",
                       Json(broken_budgets).dump(-1, ' ', true, Json::error_handler_t::replace));
  out += " \"types\": [";
  for (const ScannedType& type : types) {
    out += fmt::format(
        "{}\n  {{\"type\": {}, \"kind\": \"{}\", \"size\": {}, \"align\": {}, \"padding_bits\": "
        "{}, \"best_size\": {},",
        &type == types.data() ? "" : ",", json_string(type.name), type.kind, type.size, type.align,
        type.padding.count(), type.best_size ? std::to_string(*type.best_size) : "null");
    if (!type.unknown.is_zero())
      out += fmt::format(R"( "unknown_bits": {},)", type.unknown.count());
    if (type.has_namesake) out += R"( "has_namesake": true,)";
    out += fmt::format("\n   \"file\": {}, \"line\": {},\n   \"members\": ",
                       json_string(type.place.file), type.place.line);
    write_members(type.members, 4, out);
    out += '}';
  }
  return out + "\n ]\n}\n";
}

std::vector<ScannedType> read_scan(std::string_view text, const std::string& path) {
  try {
    const auto limit_depth = [&](int depth, nlohmann::json::parse_event_t /*event*/,
                                 nlohmann::json& /*value*/) {
      if (depth > static_cast<int>(2 * limits::kTypeNesting))
        fail("{} is not a saved scan: it nests too deeply.", path);
      return true;
    };
    const nlohmann::json saved = nlohmann::json::parse(text, limit_depth);
    if (saved.at("format") != kJsonFormat) {
      fail("{} has format {}, and this padlens reads format {}. Use a newer padlens.", path,
           saved["format"].dump(), kJsonFormat);
    }
    std::vector<ScannedType> types;
    for (const nlohmann::json& item : saved.at("types").get_ref<const nlohmann::json::array_t&>())
      types.push_back(read_type(item));
    return types;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail("{} is neither a program nor a saved scan (the output of scan --json): {}", path,
         cause.substr(cause.find(']') + 2, 200));
  }
}

}  // namespace padlens
