#include "model/declarator.h"

#include <fmt/format.h>

namespace padlens {

Declarator point_to(Declarator target, std::string_view mark) {
  if (!target.before.ends_with('*') && !target.before.ends_with('&')) target.before += ' ';
  if (target.after.starts_with('[') || target.after.starts_with('(')) {
    target.before += '(';
    target.after.insert(0, ")");
  }
  target.before += mark;
  return target;
}

Declarator qualify(Declarator target, std::string_view word) {
  if (target.before.ends_with('*')) {
    target.before += word;
  } else if (!target.before.starts_with(fmt::format("{} ", word))) {
    target.before = target.before.find('*') != std::string::npos && !target.before.ends_with('>')
                        ? fmt::format("{} {}", target.before, word)
                        : fmt::format("{} {}", word, target.before);
  }
  return target;
}

}  // namespace padlens
