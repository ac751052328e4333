// Reads what `scan --json` wrote, in this release or an earlier one.

#include <cmath>

#include "output/json.h"
#include "support/error.h"
#include "support/limits.h"
#include "verbs/scan/scan.h"

namespace padlens {
namespace {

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
