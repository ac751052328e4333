#include "verbs/scan/checkout.h"

#include <filesystem>
#include <map>
#include <set>

#include "target/system_code.h"

namespace padlens {
namespace {

// A submodule has a file named .git, and so has a second working tree.
std::optional<std::string> repository_around(std::filesystem::path folder) {
  std::optional<std::string> root;
  for (std::error_code ignored; folder.has_relative_path(); folder = folder.parent_path()) {
    if (std::filesystem::exists(folder / ".git", ignored) &&
        (!root || std::filesystem::exists(folder / ".gitmodules", ignored)))
      root = folder.string() + "/";
  }
  return root;
}

}  // namespace

std::vector<std::string> checkout_roots(std::span<const ScannedType> types) {
  std::set<std::string> folders;
  for (const ScannedType& type : types) {
    const std::string& file = type.place.file;
    if (file.starts_with('/') && !is_system_path(file))
      folders.insert(file.substr(0, file.rfind('/') + 1));
  }
  std::set<std::string, std::greater<>> roots;
  // A library under /opt must not pull the root of a project under /home up to the top.
  std::map<std::string, std::string> common_by_top;
  for (const std::string& folder : folders) {
    if (const std::optional<std::string> root =
            repository_around(folder.substr(0, folder.size() - 1))) {
      roots.insert(*root);
      continue;
    }
    std::string& common =
        common_by_top.try_emplace(folder.substr(0, folder.find('/', 1)), folder).first->second;
    while (!folder.starts_with(common)) common.resize(common.rfind('/', common.size() - 2) + 1);
  }
  for (const auto& [top, common] : common_by_top) roots.insert(common);
  return {roots.begin(), roots.end()};
}

}  // namespace padlens
