// Reports as JSON, in the form that docs/json.md promises.
#pragma once

#include <nlohmann/json.hpp>

#include "verbs/show/member_tree.h"
#include "verbs/show/text.h"

namespace padlens {

using Json = nlohmann::ordered_json;

constexpr int kJsonFormat = 1;

// With "format" first. Bytes that are not UTF-8 become U+FFFD, and all that is not ASCII is
// escaped.
std::string json_text(const Json& body);

// The same escaping, on one line and with no "format".
std::string json_line(const Json& value);
std::string json_string(const std::string& text);

Json show_json(const Object& object, const MemberNode& tree);
Json frame_json(const std::vector<FrameRecord>& records);
std::string_view role_name(Role role);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace padlens
