#include "target/system_code.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "support/text.h"

namespace padlens {
namespace {

bool is_library_folder(std::string_view name) {
  return is_one_of(name, "lib", "lib32", "lib64", "libx32", "libexec");
}

std::string_view take_folder(std::string_view& path) {
  const size_t slash = path.find('/');
  if (slash == std::string_view::npos) return {};
  return std::exchange(path, path.substr(slash + 1)).substr(0, slash);
}

}  // namespace

bool is_system_path(const std::string& path) {
  // A compiler and its C++ library may be installed anywhere.
  if (path.ends_with("<built-in>") || path.contains("/include/c++/") ||
      path.contains("/sysroot/usr/include/") || path.contains("/libgcc/") ||
      path.contains("/lib/gcc/") || path.contains("/lib/clang/"))
    return true;
  if (!path.starts_with('/')) return false;
  // clang names its headers as in /usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include.
  const std::string plain = path.find("/../") != std::string::npos
                                ? std::filesystem::path(path).lexically_normal().string()
                                : path;
  std::string_view rest = std::string_view(plain).substr(1);
  const std::string_view top = take_folder(rest);
  if (top != "usr") return is_library_folder(top);
  const std::string_view second = take_folder(rest);
  const bool is_cross_toolchain = second.find("-linux-") != std::string_view::npos;
  return is_library_folder(second) || second == "include" || is_cross_toolchain ||
         (second == "local" && take_folder(rest) == "include");
}

bool is_language_runtime(const std::string& path) {
  constexpr std::array kPrefixes = {
      "ld-",     "ld64.",      "[vdso]",     "libc.",      "libc-2.",    "libm.",
      "libm-2.", "libpthread", "libgcc_s.",  "libstdc++.", "libc++",     "libdl.",
      "librt.",  "libutil.",   "libresolv.", "libnss_",    "libjemalloc"};
  const std::string name = std::filesystem::path(path).filename();
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace padlens
