#include "verbs/scan/saved_scan.h"

#include <fmt/compile.h>

#include <cmath>

#include "output/json.h"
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
    if (member.stride) out.append(R"(, "stride": )").append(std::to_string(*member.stride));
    if (!member.record.empty()) out.append(R"(, "record": )").append(json_string(member.record));
    if (!member.inner.empty())
      write_members(member.inner, indent + 1, out.append(R"(, "inner": )"));
    out += '}';
  }
  out += ']';
}

uint64_t number_at(const nlohmann::json& item, const char* key) {
  constexpr double kLargest = 0x1p63;
  const nlohmann::json& value = item.at(key);
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < 0 || number >= kLargest || number != std::floor(number))
    fail("a \"{}\" in it is not a whole number", key);
  return value.get<uint64_t>();
}

std::vector<ScannedMember> read_members(const nlohmann::json& list, unsigned depth) {
  if (depth > limits::kTypeNesting)
    fail("members nest more than {} levels deep", limits::kTypeNesting);
  std::vector<ScannedMember> members;
  for (const nlohmann::json& item : list.get_ref<const nlohmann::json::array_t&>()) {
    members.push_back(
        {item.at("name"),
         item.at("type"),
         {Bits(number_at(item, "bit_offset")), Bits(number_at(item, "bit_size"))},
         item.value("record", ""),
         item.contains("stride") ? std::optional(number_at(item, "stride")) : std::nullopt,
         item.contains("inner") ? read_members(item["inner"], depth + 1)
                                : std::vector<ScannedMember>()});
  }
  return members;
}

ScannedType read_type(const nlohmann::json& item) {
  return {.name = item.at("type"),
          .canonical = canonical_name(item.at("type").get_ref<const std::string&>()),
          .aliases = item.value("aliases", std::vector<std::string>()),
          .kind = item.at("kind"),
          .size = number_at(item, "size"),
          .align = static_cast<uint32_t>(number_at(item, "align")),
          .padding = Bits(number_at(item, "padding_bits")),
          .unknown = Bits(item.contains("unknown_bits") ? number_at(item, "unknown_bits") : 0),
          .best_size = item.at("best_size").is_null() ? std::nullopt
                                                      : std::optional(number_at(item, "best_size")),
          .place = {item.at("file"), static_cast<uint32_t>(number_at(item, "line"))},
          .has_namesake = item.value("has_namesake", false),
          .saved_members = read_members(item.at("members"), 0)};
}

}  // namespace

std::string write_scan(const std::vector<ScannedType>& types,
                       const std::vector<std::string>& broken_budgets) {
  std::string out = fmt::format("{{\n \"format\": {},\n", kJsonFormat);
  if (!broken_budgets.empty())
    out += fmt::format(" \"broken_budgets\": {},\n", json_line(broken_budgets));
  out += " \"types\": [";
  for (const ScannedType& type : types) {
    out += fmt::format(
        "{}\n  {{\"type\": {}, \"kind\": \"{}\", \"size\": {}, \"align\": {}, \"padding_bits\": "
        "{}, \"best_size\": {},",
        &type == types.data() ? "" : ",", json_string(type.name), type.kind, type.size, type.align,
        type.padding.count(), type.best_size ? std::to_string(*type.best_size) : "null");
    if (!type.unknown.is_zero())
      out += fmt::format(R"( "unknown_bits": {},)", type.unknown.count());
    if (!type.aliases.empty()) out += fmt::format(R"( "aliases": {},)", json_line(type.aliases));
    if (type.has_namesake) out += R"( "has_namesake": true,)";
    out += fmt::format("\n   \"file\": {}, \"line\": {},\n   \"members\": ",
                       json_string(type.place.file), type.place.line);
    write_members(type.members(), 4, out);
    out += '}';
  }
  return out + "\n ]\n}\n";
}

std::vector<ScannedType> read_scan(std::string_view text, const std::string& path) {
  try {
    const nlohmann::json saved = nlohmann::json::parse(text);
    if (const uint64_t format = number_at(saved, "format"); format != kJsonFormat)
      fail("it has format {}, and this padlens reads format {}; use a newer one", format,
           kJsonFormat);
    std::vector<ScannedType> types;
    for (const nlohmann::json& item : saved.at("types").get_ref<const nlohmann::json::array_t&>())
      types.push_back(read_type(item));
    return types;
  } catch (const Error& error) {
    fail("{} cannot be opened: {}.", path, error.what());
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail("{} is neither a program nor a saved scan (the output of scan --json): {}", path,
         cause.substr(cause.find(']') + 2, 200));
  }
}

}  // namespace padlens
