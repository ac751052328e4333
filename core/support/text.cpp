#include "support/text.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <set>

namespace padlens {
namespace {

struct Glyph {
  char32_t code = 0;
  size_t length = 1;
  bool safe = false;
};

// Terminals act on C1 controls, and direction marks reorder the text around them.
bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x200b && code <= 0x200f) ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

Glyph first_glyph(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1, !steers_terminal(lead)};
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return {lead};
  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return {lead};
    code = code << 6 | (next & 0x3f);
  }
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool valid = code >= kSmallest[length] && code <= 0x10ffff && (code >> 11) != 0x1b;
  return valid && !steers_terminal(code) ? Glyph{code, length, true} : Glyph{lead};
}

size_t columns_of(char32_t code) {
  if (code >= 0x300 && code < 0x370) return 0;
  const bool wide = (code >= 0x1100 && code < 0x1160) || (code >= 0x2e80 && code < 0xd7a4) ||
                    (code >= 0xff00 && code < 0xff61) || code >= 0x1f300;
  return wide ? 2 : 1;
}

// Escapes what is unsafe and what is in `also`, but for line ends if `keep_lines`.
std::string escaped(std::string_view text, std::string_view also, bool keep_lines) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    if (glyph.safe || (keep_lines && glyph.code == '\n')) {
      if (also.find(text[0]) != std::string_view::npos) out += '\\';
      out += text.substr(0, glyph.length);
    } else if (const size_t known = std::string_view("\n\r\t\0", 4).find(text[0]); known < 4) {
      out += {'\\', "nrt0"[known]};
    } else {
      out += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(glyph.length);
  }
  return out;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t swap = diagonal + (std::tolower(letter) == std::tolower(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({swap, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string printable(std::string_view text) { return escaped(text, "", false); }

size_t append_printable(std::string& out, std::string_view text) {
  size_t columns = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const bool is_plain = rest[0] >= ' ' && rest[0] <= '~';
    const Glyph glyph = is_plain ? Glyph{' ', 1, true} : first_glyph(rest);
    if (!glyph.safe) return append_printable(out, printable(text));
    columns += is_plain ? 1 : columns_of(glyph.code);
    rest.remove_prefix(glyph.length);
  }
  out += text;
  return columns;
}

std::string printable_lines(std::string_view text) { return escaped(text, "", true); }

std::string quoted_text(std::string_view text) { return '"' + escaped(text, "\"\\", false) + '"'; }

bool is_text(std::string_view text) {
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    const bool in_prose = (glyph.code >= '\a' && glyph.code <= '\r') || glyph.code == '\x1b';
    if (!glyph.safe && !in_prose) return false;
    text.remove_prefix(glyph.length);
  }
  return true;
}

size_t width_of(std::string_view text) {
  size_t columns =
      std::ranges::find_if(text, [](uint8_t byte) { return byte >= 0x80; }) - text.begin();
  for (text.remove_prefix(columns); !text.empty();) {
    const Glyph glyph = first_glyph(text);
    columns += columns_of(glyph.code);
    text.remove_prefix(glyph.length);
  }
  return columns;
}

std::string_view prefix_within(std::string_view text, size_t columns) {
  if (text.size() <= columns) return text;
  size_t length = 0;
  for (size_t used = 0; length < text.size();) {
    const Glyph glyph = first_glyph(text.substr(length));
    used += columns_of(glyph.code);
    if (used > columns) break;
    length += glyph.length;
  }
  return text.substr(0, length);
}

std::string hex(ByteView bytes) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// Debian 12's Abseil has only a function for this that later ones deprecate.
std::optional<std::string> bytes_from_hex(std::string_view digits) {
  std::string bytes;
  for (size_t at = 0; at < digits.size(); at += 2) {
    const std::string_view pair = digits.substr(at, 2);
    uint8_t byte = 0;
    if (std::from_chars(pair.data(), pair.data() + pair.size(), byte, 16).ptr - pair.data() != 2)
      return std::nullopt;
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string first_few(std::span<const std::string> names, size_t most) {
  return fmt::format("{}{}", fmt::join(names.first(std::min(names.size(), most)), ", "),
                     names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

std::string did_you_mean(std::string_view wanted, const std::vector<std::string>& names) {
  const size_t tolerance = std::clamp<size_t>(wanted.size() / 2, 1, 2) + (wanted.size() / 12);
  std::set<std::pair<size_t, std::string_view>> near;
  for (const std::string& name : names) {
    if (name == wanted || name.size() > wanted.size() + tolerance ||
        wanted.size() > name.size() + tolerance) {
      continue;
    }
    const size_t distance = edit_distance(wanted, name);
    if (distance <= tolerance && distance < name.size()) near.emplace(distance, name);
  }
  std::vector<std::string_view> best;
  for (const auto& [distance, name] : near) {
    if (best.size() < 3) best.push_back(name);
  }
  return best.empty() ? "" : fmt::format(" Did you mean '{}'?", fmt::join(best, "' or '"));
}

std::optional<uint64_t> parse_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, is_hex ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace padlens
