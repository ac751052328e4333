#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace padlens {

using ByteView = std::span<const uint8_t>;

inline std::string_view as_chars(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// `text` with control characters and broken UTF-8 as escapes, so that a terminal only shows it.
std::string printable(std::string_view text);
// The same, appended to `out`. Returns the terminal columns that it takes.
size_t append_printable(std::string& out, std::string_view text);
// The same, line by line.
std::string printable_lines(std::string_view text);
// A C string literal for `text`.
std::string quoted_text(std::string_view text);
// Whether `text` is UTF-8 with no control characters other than white space and escapes.
bool is_text(std::string_view text);

// Terminal columns taken by printable text, and its longest prefix that fits `columns`.
size_t width_of(std::string_view text);
std::string_view prefix_within(std::string_view text, size_t columns);

std::string hex(ByteView bytes);
// Nothing unless the text is pairs of hexadecimal digits.
std::optional<std::string> bytes_from_hex(std::string_view digits);
std::string_view trimmed(std::string_view text);
// Decimal, or hex after 0x.
std::optional<uint64_t> parse_number(std::string_view text);
constexpr bool is_identifier_char(char character) {
  const auto byte = static_cast<uint8_t>(character);
  return static_cast<uint8_t>((byte | 0x20) - 'a') < 26 || static_cast<uint8_t>(byte - '0') < 10 ||
         byte == '_' || byte == '$' || byte >= 0x80;
}
template <typename... Words>
constexpr bool is_one_of(std::string_view word, const Words&... words) {
  return ((word == words) || ...);
}
// "1 byte", "2 bytes".
std::string counted(uint64_t count, std::string_view noun);
// "a, b and 3 more".
std::string first_few(std::span<const std::string> names, size_t most);
// Up to three of `names` that look like `wanted`, as " Did you mean 'a' or 'b'?"; else "".
std::string did_you_mean(std::string_view wanted, const std::vector<std::string>& names);

}  // namespace padlens
