#include "output/page.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "support/huge_pages.h"
#include "support/text.h"

namespace padlens {
namespace {

constexpr std::array<std::string_view, 13> kCodes = {"",   "2",  "1",  "33", "35", "1;31", "32",
                                                     "36", "32", "34", "96", "92", "94"};

// Each stands for one column, so the layout holds.
constexpr std::array<std::pair<std::string_view, char>, 6> kAscii = {
    {{"░", '#'}, {"▒", '%'}, {"·", '.'}, {"…", '~'}, {"─", '-'}, {"▶", '>'}}};

// The last space of `line` that is inside no type's name, where `text` starts with that line.
size_t last_break(std::string_view text, size_t line_size) {
  size_t found = 0;
  unsigned open_brackets = 0;
  for (size_t at = 1, word_start = 0; at <= line_size && at < text.size(); ++at) {
    if (text[at] == '<' && is_identifier_char(text[at - 1])) ++open_brackets;
    if (text[at] == '>' && open_brackets > 0) --open_brackets;
    if (text[at] != ' ') continue;
    const std::string_view word = text.substr(word_start, at - word_start);
    const bool goes_on = is_one_of(word, "const", "volatile", "signed", "unsigned") ||
                         text.substr(at).starts_with(" *") || text.substr(at).starts_with(" &");
    if (open_brackets == 0 && !goes_on) found = at;
    word_start = at + 1;
  }
  return found;
}

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

}  // namespace

Style terminal_style(size_t width, bool wants_colour) {
  constexpr size_t kNarrowest = 40;
  Style style{width == 0 ? 80 : std::max(width, kNarrowest), wants_colour && !is_set("NO_COLOR"),
              false};
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (!is_set(variable)) continue;
    const std::string_view locale = std::getenv(variable);
    style.unicode = locale.find("UTF") != std::string_view::npos ||
                    locale.find("utf") != std::string_view::npos;
    break;
  }
  return style;
}

Ink hue(size_t number) {
  constexpr auto kFirst = static_cast<size_t>(Ink::kFirstHue);
  return static_cast<Ink>(kFirst + (number % (kCodes.size() - kFirst)));
}

std::string_view take_line(std::string_view& text, size_t columns) {
  std::string_view line = prefix_within(text, std::max<size_t>(columns, 2));
  if (line.size() < text.size()) {
    size_t space = last_break(text, line.size());
    if (space == 0) space = text.rfind(' ', line.size());
    if (space != std::string_view::npos && space > 0) line = text.substr(0, space);
  }
  text.remove_prefix(line.size());
  if (text.starts_with(' ')) text.remove_prefix(1);
  return line;
}

void Page::paragraph(std::string_view text, Ink ink, size_t indent) {
  const std::string safe = printable(text);
  for (std::string_view rest = safe; !rest.empty(); end_line()) {
    pad(indent);
    put(take_line(rest, style_.width - indent), ink);
  }
}

void Page::verbatim(std::string_view lines) {
  text_ += printable_lines(lines);
  if (!lines.ends_with('\n')) text_ += '\n';
}

void Page::put(std::string_view text, Ink ink) {
  if (!style_.colour || ink == Ink::kPlain || text.empty()) {
    text_ += text;
    return;
  }
  text_.append("\x1b[")
      .append(kCodes.at(static_cast<size_t>(ink)))
      .append("m")
      .append(text)
      .append("\x1b[0m");
}

void Page::reserve(size_t more_bytes) { reserve_large(text_, text_.size() + more_bytes); }

void Page::end_line() {
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

std::string Page::finish() {
  if (style_.unicode) return std::move(text_);
  size_t size = 0;
  for (std::string_view rest = text_; !rest.empty(); ++size) {
    const auto* glyph =
        static_cast<uint8_t>(rest[0]) < 0x80
            ? kAscii.end()
            : std::ranges::find_if(
                  kAscii, [&](const auto& pair) { return rest.starts_with(pair.first); });
    text_[size] = glyph != kAscii.end() ? glyph->second : rest[0];
    rest.remove_prefix(glyph != kAscii.end() ? glyph->first.size() : 1);
  }
  text_.resize(size);
  return std::move(text_);
}

}  // namespace padlens
