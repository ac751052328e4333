#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <string_view>
#include <vector>

namespace padlens {

// Rising indices of two or more items that share a name.
using Namesakes = std::vector<size_t>;

// Most names are unique, and cost no allocation here.
template <typename Items, typename NameOf>
std::vector<Namesakes> group_namesakes(const Items& items, NameOf name_of) {
  struct Seen {
    size_t first;
    size_t group = SIZE_MAX;
  };
  absl::flat_hash_map<std::string_view, Seen> seen(items.size());
  std::vector<Namesakes> groups;
  for (size_t index = 0; index < items.size(); ++index) {
    const auto [entry, is_new] = seen.try_emplace(std::invoke(name_of, items[index]), Seen{index});
    if (is_new) continue;
    Seen& known = entry->second;
    if (known.group == SIZE_MAX) {
      known.group = groups.size();
      groups.push_back({known.first});
    }
    groups[known.group].push_back(index);
  }
  return groups;
}

}  // namespace padlens
