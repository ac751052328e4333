// What the JSON of every verb has in common. docs/json.md describes the formats.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "model/bits.h"

namespace padlens {

using Json = nlohmann::ordered_json;

constexpr int kJsonFormat = 1;

// With "format" first. Bytes that are not UTF-8 become U+FFFD, and all that is not ASCII is
// escaped.
std::string json_text(const Json& body);

// The same text for an object with one list, an item at a time.
class JsonListWriter {
 public:
  explicit JsonListWriter(std::string key) : key_(std::move(key)) {}

  std::string opening() const;
  std::string item(const Json& value);
  static std::string closing() { return "\n ]\n}\n"; }

 private:
  std::string key_;
  bool is_first_ = true;
};

// The same escaping, on one line and with no "format".
std::string json_line(const Json& value);
std::string json_string(const std::string& text);

// Parses what a verb has saved, checks its format, and hands it to `read`. An error names `path`,
// and if the text is not as expected goes on with `complaint`.
void read_saved(std::string_view text, const std::string& path, std::string_view complaint,
                const std::function<void(const nlohmann::json&)>& read);
// Fails unless it is there, and is one.
uint64_t whole_number_at(const nlohmann::json& item, const char* key);

inline Json range_json(BitRange range) {
  return {{"bit_offset", range.offset.count()}, {"bit_size", range.size.count()}};
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace padlens
