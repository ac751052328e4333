#include "output/sarif.h"

#include <fmt/format.h>

#include "output/json.h"
#include "support/files.h"

namespace padlens {
namespace {

// Relative if it is under the current folder, since a host knows files by their place in a
// checkout.
std::string uri_of(const std::string& file) {
  const std::string path = path_from_here(file);
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char letter : path) {
    const bool is_plain = static_cast<uint8_t>(letter) < 0x80 &&
                          (is_identifier_char(letter) || std::string_view("/.-~").contains(letter));
    uri += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<uint8_t>(letter));
  }
  return uri;
}

Json location_of(const SourceLine& place) {
  Json physical = {{"artifactLocation", {{"uri", uri_of(place.file)}}}};
  if (place.line != 0) physical["region"]["startLine"] = place.line;
  return {{"physicalLocation", std::move(physical)}};
}

Json result_json(const SarifResult& result) {
  Json json = {{"ruleId", result.rule},
               {"level", result.is_error ? "error" : "warning"},
               {"message", {{"text", result.message}}}};
  if (!result.place.file.empty()) json["locations"].push_back(location_of(result.place));
  for (const auto& [text, place] : result.related) {
    if (place.file.empty()) continue;
    json["relatedLocations"].push_back(location_of(place));
    json["relatedLocations"].back()["message"]["text"] = text;
  }
  if (result.is_suppressed) json["suppressions"][0]["kind"] = "external";
  return json;
}

}  // namespace

std::string sarif_text(const SarifRun& run) {
  Json json = {{"tool", {{"driver", {{"name", "padlens"}, {"rules", Json::array()}}}}},
               {"results", Json::array()}};
  Json& rules = json["tool"]["driver"]["rules"];
  for (const SarifResult& result : run.results) {
    if (const Json rule = {{"id", result.rule}}; !std::ranges::contains(rules, rule))
      rules.push_back(rule);
    json["results"].push_back(result_json(result));
  }
  Json invocation = {{"executionSuccessful", run.is_complete}};
  for (const std::string& gap : run.gaps)
    invocation["toolExecutionNotifications"].push_back(
        {{"level", "note"}, {"message", {{"text", "Not checked: " + gap}}}});
  json["invocations"].push_back(std::move(invocation));
  return json_line({{"version", "2.1.0"},
                    {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"runs", Json::array({std::move(json)})}}) +
         "\n";
}

}  // namespace padlens
