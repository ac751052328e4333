// Reads what `scan --json` wrote, in this release or an earlier one.

#include "output/json.h"
#include "support/error.h"
#include "support/limits.h"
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
         item.contains("stride") ? std::optional(whole_number_at(item, "stride")) : std::nullopt,
         item.contains("inner") ? read_members(item["inner"], depth + 1)
                                : std::vector<ScannedMember>()});
  }
  return members;
}

ScannedType read_type(const nlohmann::json& item) {
  return {
      .name = item.at("type"),
      .canonical = canonical_name(item.at("type").get_ref<const std::string&>()),
      .aliases = item.value("aliases", std::vector<std::string>()),
      .kind = item.at("kind"),
      .size = whole_number_at(item, "size"),
      .align = static_cast<uint32_t>(whole_number_at(item, "align")),
      .padding = Bits(whole_number_at(item, "padding_bits")),
      .unknown = Bits(item.contains("unknown_bits") ? whole_number_at(item, "unknown_bits") : 0),
      .best_size = item.at("best_size").is_null()
                       ? std::nullopt
                       : std::optional(whole_number_at(item, "best_size")),
      .place = {item.at("file"), static_cast<uint32_t>(whole_number_at(item, "line"))},
      .has_namesake = item.value("has_namesake", false),
      .saved_members = read_members(item.at("members"), 0)};
}

}  // namespace

std::vector<ScannedType> read_scan(std::string_view text, const std::string& path) {
  std::vector<ScannedType> types;
  read_saved(text, path, "is neither a program nor a saved scan (the output of scan --json)",
             [&](const nlohmann::json& saved) {
               for (const nlohmann::json& item :
                    saved.at("types").get_ref<const nlohmann::json::array_t&>())
                 types.push_back(read_type(item));
             });
  return types;
}

}  // namespace padlens
