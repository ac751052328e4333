#include "value/variable_path.h"

#include <cctype>

#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

bool take(std::string_view& text, std::string_view token) {
  text = trimmed(text);
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

std::string take_name(std::string_view& text) {
  text = trimmed(text);
  size_t end = 0;
  while (end < text.size() && (is_identifier_char(text[end]) || text.substr(end).starts_with("::")))
    end += text[end] == ':' ? 2 : 1;
  if (end == 0 || std::isdigit(static_cast<unsigned char>(text[0])) != 0) return "";
  return std::string(std::exchange(text, text.substr(end)).substr(0, end));
}

}  // namespace

void refuse_side_effects(std::string_view typed) {
  fail<NeedsCall>(
      "'{}' would change the program, or run code in it such as a function or a map's operator[]. "
      "Add --call to allow that.",
      typed);
}

std::optional<VariablePath> parse_variable_path(std::string_view expression) {
  using Kind = VariablePath::Step::Kind;
  VariablePath path;
  while (take(expression, "*")) ++path.stars;
  path.variable = take_name(expression);
  if (path.variable.empty()) return std::nullopt;
  while (!trimmed(expression).empty()) {
    if (take(expression, "[")) {
      size_t end = 0;
      for (int depth = 1; end < expression.size(); ++end) {
        depth +=
            static_cast<int>(expression[end] == '[') - static_cast<int>(expression[end] == ']');
        if (depth == 0) break;
      }
      if (end == expression.size()) return std::nullopt;
      path.steps.push_back({Kind::kIndex, std::string(trimmed(expression.substr(0, end)))});
      expression.remove_prefix(end + 1);
    } else if (const bool is_arrow = take(expression, "->"); is_arrow || take(expression, ".")) {
      path.steps.push_back({is_arrow ? Kind::kArrow : Kind::kMember, take_name(expression)});
    } else {
      return std::nullopt;
    }
    if (path.steps.back().text.empty()) return std::nullopt;
  }
  return path;
}

}  // namespace padlens
