// What can be told of an expression from its text alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace padlens {

// For a debugger that has found that it would have to write to the program or run its code.
[[noreturn]] void refuse_side_effects(std::string_view typed);

// A variable and steps from it: `*a.b->c[3]`.
struct VariablePath {
  struct Step {
    enum class Kind : uint8_t { kMember, kArrow, kIndex };
    Kind kind;
    std::string text;  // A name, or the expression in the brackets.
  };

  unsigned stars = 0;
  std::string variable;
  std::vector<Step> steps;
};

std::optional<VariablePath> parse_variable_path(std::string_view expression);

}  // namespace padlens
