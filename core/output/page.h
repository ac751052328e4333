// Text for a terminal. Everything passes through here, so nothing from the debuggee reaches the
// screen unescaped, and every line fits the width.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace padlens {

struct Style {
  size_t width = 80;
  bool colour = false;
  bool unicode = true;
};

// Honours NO_COLOR and the locale.
Style terminal_style(size_t width, bool wants_colour);

enum class Ink : uint8_t { kPlain, kFaint, kStrong, kPadding, kUnused, kAlarm, kGood, kFirstHue };
Ink hue(size_t number);

class Page {
 public:
  explicit Page(const Style& style) : style_(style) {}

  const Style& style() const { return style_; }
  // Wrapped at spaces.
  void paragraph(std::string_view text, Ink ink = Ink::kPlain, size_t indent = 0);
  // As it is, however long: for source code, and lines to be copied.
  void verbatim(std::string_view lines);
  // An empty part between two of these leaves only one.
  void blank_line() {
    if (!text_.ends_with("\n\n")) end_line();
  }

  // For those who lay a line out themselves; `text` must be printable.
  void put(std::string_view text, Ink ink = Ink::kPlain);
  void pad(size_t columns) { text_.append(columns, ' '); }
  void end_line();
  void reserve(size_t more_bytes);

  std::string finish();

 private:
  Style style_;
  std::string text_;
};

// The start of printable `text` that fits, ending at a space if there is one, and if it can outside
// a type's name; removes it from `text`.
std::string_view take_line(std::string_view& text, size_t columns);

}  // namespace padlens
