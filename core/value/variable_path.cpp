#include "value/variable_path.h"

#include <cctype>

#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace padlens {
namespace {

using StepKind = VariablePath::Step::Kind;

// Each function takes what it names off the front of the text, and returns false if it is not
// there.
class PathParser {
 public:
  explicit PathParser(std::string_view text) : rest_(text) {}

  std::optional<VariablePath> parse() {
    return take_unary(0) && trimmed(rest_).empty() ? std::optional(std::move(path_)) : std::nullopt;
  }

 private:
  bool take(std::string_view token) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  size_t end_of_literal(size_t start) const {
    size_t at = start + 1;
    while (at < rest_.size() && rest_[at] != rest_[start]) at += rest_[at] == '\\' ? 2 : 1;
    return at;
  }

  // The text up to the bracket that matches one that was just taken.
  std::optional<std::string> take_enclosed(char opening, char closing) {
    for (size_t end = 0, depth = 1; end < rest_.size(); ++end) {
      if (rest_[end] == '"' || rest_[end] == '\'') end = end_of_literal(end);
      if (end >= rest_.size()) break;
      if (rest_[end] == opening) ++depth;
      if (rest_[end] == closing && --depth == 0)
        return std::string(trimmed(std::exchange(rest_, rest_.substr(end + 1)).substr(0, end)));
    }
    return std::nullopt;
  }

  // A word or a number, with any scopes, as in `Pool<int>::count`.
  std::string take_name() {
    std::string name;
    while (true) {
      if (take("::")) name += "::";
      rest_ = trimmed(rest_);
      const size_t length = std::ranges::find_if_not(rest_, is_identifier_char) - rest_.begin();
      if (length == 0) return "";
      name += std::exchange(rest_, rest_.substr(length)).substr(0, length);
      const std::string_view after_word = rest_;
      const std::optional<std::string> arguments =
          take("<") ? take_enclosed('<', '>') : std::nullopt;
      if (arguments && trimmed(rest_).starts_with("::")) {
        name += "<" + *arguments + ">";
      } else {
        rest_ = after_word;
      }
      if (!trimmed(rest_).starts_with("::")) return name;
    }
  }

  bool add(StepKind kind, std::optional<std::string> text = "") {
    const bool needs_text = kind != StepKind::kDereference && kind != StepKind::kAddressOf;
    if (!text || (needs_text && text->empty())) return false;
    path_.steps.push_back({kind, std::move(*text)});
    return true;
  }

  bool take_unary(unsigned depth) {
    if (depth > limits::kPathNesting) return false;
    if (take("*")) return take_unary(depth + 1) && add(StepKind::kDereference);
    if (take("&")) return take_unary(depth + 1) && add(StepKind::kAddressOf);
    // Parentheses are a cast if an operand follows them.
    const std::string_view start = rest_;
    if (const std::optional<std::string> type =
            take("(") ? take_enclosed('(', ')') : std::nullopt) {
      rest_ = trimmed(rest_);
      if (!rest_.empty() && (is_identifier_char(rest_[0]) ||
                             std::string_view("(*&:").find(rest_[0]) != std::string_view::npos))
        return take_unary(depth + 1) && add(StepKind::kCast, type);
    }
    rest_ = start;
    return take_primary(depth) && take_postfixes();
  }

  bool take_primary(unsigned depth) {
    if (take("(")) return take_unary(depth + 1) && take(")");
    const bool is_negative = take("-");
    const std::string name = take_name();
    if (name.empty()) return false;
    if (std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
      const std::optional<uint64_t> number = parse_number(name);
      // A leading zero makes it octal, which is left to a debugger.
      if (!number || (name.size() > 1 && name[0] == '0' &&
                      std::isdigit(static_cast<unsigned char>(name[1])) != 0))
        return false;
      path_.root = VariablePath::Root::kNumber;
      path_.number = is_negative ? -*number : *number;
      return true;
    }
    if (is_negative) return false;
    if (is_one_of(name, "static_cast", "const_cast", "reinterpret_cast")) {
      const std::optional<std::string> type = take("<") ? take_enclosed('<', '>') : std::nullopt;
      return take("(") && take_unary(depth + 1) && take(")") &&
             add(name == "reinterpret_cast" ? StepKind::kReinterpretCast : StepKind::kCast, type);
    }
    if (name[0] == '$') path_.root = VariablePath::Root::kRegister;
    path_.name = name.substr(name[0] == '$' ? 1 : 0);
    return !is_one_of(name, "sizeof", "true", "false", "nullptr");
  }

  bool take_postfixes() {
    while (true) {
      if (take("[")) {
        if (!add(StepKind::kIndex, take_enclosed('[', ']'))) return false;
      } else if (const bool is_arrow = take("->"); is_arrow || take(".")) {
        const std::string name = take_name();
        if (std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
            !add(is_arrow ? StepKind::kArrow : StepKind::kMember, name))
          return false;
      } else {
        return true;
      }
    }
  }

  std::string_view rest_;
  VariablePath path_;
};

}  // namespace

void refuse_side_effects(std::string_view typed) {
  fail<NeedsCall>(
      "'{}' would change the program, or run code in it such as a function or an operator.  "
      "Add --call to allow that.",
      typed);
}

std::optional<VariablePath> parse_variable_path(std::string_view expression) {
  return PathParser(expression).parse();
}

}  // namespace padlens
