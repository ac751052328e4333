// The part of C's and C++'s expressions that only picks out an object, and so needs no debugger.
//
// A path is a root and a row of steps, in the order in which they apply.
// `((Peer*)list->items[2])->port` is the variable `list`, then "arrow items", "index 2", "cast to
// Peer*" and "arrow port".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace padlens {

// For a debugger that has found that it would have to write to the program or run its code.
[[noreturn]] void refuse_side_effects(std::string_view typed);

struct VariablePath {
  enum class Root : uint8_t { kVariable, kRegister, kNumber };

  struct Step {
    enum class Kind : uint8_t {
      kMember,
      kArrow,
      kIndex,
      kDereference,
      kAddressOf,
      kCast,
      kReinterpretCast
    };
    Kind kind = Kind::kMember;
    std::string text;  // A member's name, the expression in the brackets, or a type.

    bool operator==(const Step&) const = default;
  };

  Root root = Root::kVariable;
  std::string name;  // Of the variable, or of the register without its dollar sign.
  uint64_t number = 0;
  std::vector<Step> steps;
};

// Nothing if the expression is anything more.
std::optional<VariablePath> parse_variable_path(std::string_view expression);

}  // namespace padlens
