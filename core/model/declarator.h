// A C type as source spells it. A declared name goes between the two parts: "int (*" and ")[3]".
#pragma once

#include <string>
#include <string_view>

namespace padlens {

struct Declarator {
  std::string before;
  std::string after;

  std::string joined() const { return before + after; }
};

// `mark` is "*", "&" or the like.
Declarator point_to(Declarator target, std::string_view mark);
// `word` is "const", "volatile" or the like.
Declarator qualify(Declarator target, std::string_view word);

}  // namespace padlens
