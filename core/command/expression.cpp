#include "command/expression.h"

#include <cctype>

#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

// The index after the quoted literal that starts at `start`.
size_t skip_literal(std::string_view text, size_t start) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != text[start]) at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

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

std::optional<std::string> writing_operator(std::string_view expression) {
  for (size_t at = 0; at < expression.size();) {
    const std::string_view rest = expression.substr(at);
    // A quote between digits only groups them.
    if (rest[0] == '"' ||
        (rest[0] == '\'' &&
         (at == 0 || std::isxdigit(static_cast<unsigned char>(expression[at - 1])) == 0))) {
      at = skip_literal(expression, at);
      continue;
    }
    size_t length = 1;
    for (const std::string_view token :
         {"<<=", ">>=", "<=>", "==", "!=", "<=", ">=", "++", "--", "="}) {
      if (!rest.starts_with(token)) continue;
      if (is_one_of(token, "=", "++", "--", "<<=", ">>=")) return std::string(token);
      length = token.size();
      break;
    }
    at += length;
  }
  return std::nullopt;
}

void refuse_writing(std::string_view typed, std::string_view expanded) {
  if (const std::optional<std::string> writer = writing_operator(expanded))
    fail<NeedsCall>("'{}' would change the program with its '{}'. Add --call to allow that.", typed,
                    *writer);
}

void refuse_calling(std::string_view typed) {
  fail<NeedsCall>(
      "'{}' would run code in the program, such as a function or a map's operator[], which can "
      "change it. Add --call to allow that.",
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
