// Reads what `scan --json` wrote, in this release or an earlier one.

#include "output/json.h"
#include "support/error.h"
#include "support/limits.h"
#include "value/stdlib/names.h"
#include "verbs/scan/insides.h"
#include "verbs/scan/scan.h"

namespace padlens {
namespace {

std::vector<ScannedMember> read_members(const nlohmann::json& list, unsigned depth) {
  if (depth > limits::kTypeNesting)
    fail("members nest more than {} levels deep", limits::kTypeNesting);
  std::vector<ScannedMember> members;
  for (const nlohmann::json& item : list.get_ref<const nlohmann::json::array_t&>()) {
    members.push_back(
        {item.at("name"),
         item.at("type"),
         {Bits(whole_number_at(item, "bit_offset")), Bits(whole_number_at(item, "bit_size"))},
         item.value("record", ""),
         item.contains("kind") ? kind_named(item["kind"].get_ref<const std::string&>())
         : item.contains("record") || item.contains("inner")
             ? kind_named("record")
             : kind_by_spelling(item["type"].get_ref<const std::string&>()),
         item.contains("stride") ? std::optional(whole_number_at(item, "stride")) : std::nullopt,
         item.contains("inner") ? read_members(item["inner"], depth + 1)
                                : std::vector<ScannedMember>()});
  }
  return members;
}

SourceLine read_place(const nlohmann::json& item) {
  return {item.at("file"), static_cast<uint32_t>(whole_number_at(item, "line"))};
}

ScannedInsides read_insides(const nlohmann::json& item) {
  ScannedInsides insides{read_members(item.at("members"), 0)};
  if (!item.contains("vtable")) return insides;
  insides.virtual_functions.emplace();
  for (const nlohmann::json& entry : item["vtable"].get_ref<const nlohmann::json::array_t&>())
    insides.virtual_functions->push_back({entry.at("function"), whole_number_at(entry, "slot")});
  return insides;
}

ScannedEnum read_enum(const nlohmann::json& item) {
  ScannedEnum scanned{.name = item.at("type"),
                      .size = whole_number_at(item, "size"),
                      .place = read_place(item),
                      .holders = item.at("held_by")};
  for (const auto& [name, value] : item.at("values").get_ref<const nlohmann::json::object_t&>())
    scanned.values.emplace_back(name, value);
  return scanned;
}

ScannedType read_type(const nlohmann::json& item) {
  return {
      .name = item.at("type"),
      .canonical = canonical_name(item.at("type").get_ref<const std::string&>()),
      .aliases = item.value("aliases", std::vector<std::string>()),
      .typedefs = item.value("typedefs", std::vector<std::string>()),
      .kind = item.at("kind"),
      .size = whole_number_at(item, "size"),
      .align = static_cast<uint32_t>(whole_number_at(item, "align")),
      .padding = Bits(whole_number_at(item, "padding_bits")),
      .unknown = Bits(item.contains("unknown_bits") ? whole_number_at(item, "unknown_bits") : 0),
      .best_size = item.at("best_size").is_null()
                       ? std::nullopt
                       : std::optional(whole_number_at(item, "best_size")),
      .place = read_place(item),
      .has_namesake = item.value("has_namesake", false),
      .is_library = is_library_name(item["type"].get_ref<const std::string&>()),
      .saved_insides = std::make_shared<ScannedInsides>(read_insides(item)),
      .saved_function = item.value("function", "")};
}

}  // namespace

Scan read_scan(std::string_view text, const std::string& path) {
  Scan scan;
  read_saved(text, path, "is neither a program nor a saved scan (the output of scan --json)",
             [&](const nlohmann::json& saved) {
               for (const nlohmann::json& item :
                    saved.at("types").get_ref<const nlohmann::json::array_t&>())
                 scan.types.push_back(read_type(item));
               for (const nlohmann::json& item : saved.value("enums", nlohmann::json::array_t()))
                 scan.enums.push_back(read_enum(item));
             });
  return scan;
}

}  // namespace padlens
