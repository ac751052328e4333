#include "output/json.h"

#include <fmt/core.h>

namespace padlens {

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

}  // namespace padlens
