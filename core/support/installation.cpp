#include "support/installation.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "support/error.h"

namespace padlens {

namespace fs = std::filesystem;

fs::path home_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&home_folder), &library);
  std::error_code ignored;
  const std::string_view name = library.dli_fname != nullptr ? library.dli_fname : "";
  // For the shell program, some systems give the name that it was started by.
  const fs::path code = fs::weakly_canonical(
      name.contains('/') ? std::string(name) : find_in_path(std::string(name)).value_or(""),
      ignored);
  if (name.ends_with(".so")) {
    const fs::path folder = code.parent_path();
    return folder.parent_path().filename() == "python" && fs::exists(folder / "../../libpadlens.so")
               ? folder.parent_path().parent_path()
               : folder;
  }
  return code.parent_path().parent_path() / "lib/padlens";
}

fs::path plugin_path() { return home_folder() / "libpadlens.so"; }

fs::path gdb_script_path() {
  const fs::path in_wheel = home_folder() / "gdbinit.py";
  return fs::exists(in_wheel) ? in_wheel : home_folder() / "python/padlens/gdbinit.py";
}

std::optional<std::string> find_in_path(const std::string& name) {
  const auto runs = [](const fs::path& file) {
    std::error_code ignored;
    return access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file, ignored);
  };
  if (name.find('/') != std::string::npos) return runs(name) ? std::optional(name) : std::nullopt;
  const char* folders = std::getenv("PATH");
  for (const auto folder :
       std::views::split(std::string_view(folders != nullptr ? folders : "/usr/bin:/bin"), ':')) {
    if (fs::path file = fs::path(folder.begin(), folder.end()) / name; runs(file)) return file;
  }
  return std::nullopt;
}

std::vector<std::string> find_debuggers(const std::string& name) {
  const char* variable = name == "lldb" ? "PADLENS_LLDB" : "PADLENS_GDB";
  if (const char* chosen = std::getenv(variable); chosen != nullptr && *chosen != '\0') {
    const std::optional<std::string> path = find_in_path(chosen);
    if (!path) fail("{} is set to {}, which is not a program.", variable, chosen);
    return {*path};
  }
  constexpr int kNewest = 40;
  constexpr int kOldest = 13;
  // A plain `lldb` is a distribution's default, and one that was installed beside it is newer.
  std::vector<std::string> names;
  if (name == "gdb") names = {"gdb", "gdb-multiarch"};
  for (int version = kNewest; version >= kOldest; --version)
    names.push_back(fmt::format("{}-{}", name, version));
  names.push_back(name);
  std::vector<std::string> found;
  for (const std::string& candidate : names) {
    const std::optional<std::string> path = find_in_path(candidate);
    const auto is_same = [&](const std::string& known) { return fs::equivalent(known, *path); };
    if (path && std::ranges::none_of(found, is_same)) found.push_back(*path);
  }
  return found;
}

std::string load_command(const std::string& name) {
  return name == "lldb" ? fmt::format("plugin load \"{}\"", plugin_path().string())
                        : "source " + gdb_script_path().string();
}

std::vector<std::string> command_with_extension(const std::string& name, const std::string& path) {
  return {path, name == "lldb" ? "-O" : "-iex", load_command(name)};
}

}  // namespace padlens
