#include "model/parts.h"

#include <fmt/core.h>

#include <algorithm>

namespace padlens {

std::vector<PathStep> steps_of(Trail trail) {
  std::vector<PathStep> steps;
  for (const Part& part : trail.subspan(std::min<size_t>(trail.size(), 1))) {
    if (part.member == nullptr) {
      steps.emplace_back(part.index);
    } else if (!part.member->is_base() && !part.member->name.empty()) {
      steps.emplace_back(part.member->name);
    }
  }
  return steps;
}

std::string path_of(Trail trail) {
  std::string path;
  for (const PathStep& step : steps_of(trail)) {
    if (const auto* name = std::get_if<std::string>(&step)) {
      path += (path.empty() ? "" : ".") + *name;
    } else {
      path += fmt::format("[{}]", std::get<uint64_t>(step));
    }
  }
  return path;
}

bool is_in_union(Trail trail) {
  return std::ranges::any_of(trail.first(trail.size() - 1), [](const Part& outer) {
    return outer.type->as_record() != nullptr && outer.type->as_record()->is_union();
  });
}

}  // namespace padlens
