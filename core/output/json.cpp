#include "output/json.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <cmath>

#include "support/error.h"

namespace padlens {

std::string json_text(const Json& body) {
  const std::string text = body.dump(1, ' ', true, Json::error_handler_t::replace);
  return fmt::format("{{\n \"format\": {},{}\n", kJsonFormat, std::string_view(text).substr(1));
}

std::string JsonListWriter::opening() const {
  return fmt::format("{{\n \"format\": {},\n \"{}\": [", kJsonFormat, key_);
}

std::string JsonListWriter::item(const Json& value) {
  return (std::exchange(is_first_, false) ? "\n  " : ",\n  ") +
         absl::StrReplaceAll(value.dump(1, ' ', true, Json::error_handler_t::replace),
                             {{"\n", "\n  "}});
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

uint64_t whole_number_at(const nlohmann::json& item, const char* key) {
  constexpr double kLargest = 0x1p63;
  const nlohmann::json& value = item.at(key);
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < 0 || number >= kLargest || number != std::floor(number))
    fail("a \"{}\" in it is not a whole number", key);
  return value.get<uint64_t>();
}

void read_saved(std::string_view text, const std::string& path, std::string_view complaint,
                const std::function<void(const nlohmann::json&)>& read) {
  try {
    const nlohmann::json saved = nlohmann::json::parse(text);
    if (const uint64_t format = whole_number_at(saved, "format"); format != kJsonFormat)
      fail("it has format {}, and this padlens reads format {}; use a newer one", format,
           kJsonFormat);
    read(saved);
  } catch (const Error& error) {
    fail("{} cannot be opened: {}.", path, error.what());
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail("{} {}: {}", path, complaint, cause.substr(cause.find(']') + 2, 200));
  }
}

}  // namespace padlens
