#include "verbs/leaks/watcher/admission.h"

#include <absl/strings/str_split.h>
#include <elf.h>
#include <sys/stat.h>

#include <cstring>

#include "protocol.h"
#include "support/error.h"
#include "support/files.h"

namespace padlens {
namespace {

bool is_runnable(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         (status.st_mode & 0111) != 0;
}

template <typename Header>
Header header_at(std::string_view file, uint64_t offset) {
  Header header{};
  if (offset < file.size()) file.copy(reinterpret_cast<char*>(&header), sizeof header, offset);
  return header;
}

std::optional<std::string> why_not_this_elf(std::string_view file) {
  const auto header = header_at<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != protocol::kElfMachine)
    return "it is for another processor";
  std::string_view loader;
  std::string_view first_segment;  // It holds the names of the dynamic symbols.
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = header_at<Elf64_Phdr>(file, header.e_phoff + (i * sizeof(Elf64_Phdr)));
    const std::string_view content =
        file.substr(std::min<size_t>(segment.p_offset, file.size()), segment.p_filesz);
    if (segment.p_type == PT_INTERP) loader = content;
    if (segment.p_type == PT_LOAD && first_segment.empty()) first_segment = content;
  }
  if (loader.empty()) return "it is static";
  if (!loader.contains("ld-linux")) return "its C library is not glibc";
  using namespace std::string_view_literals;
  for (const auto symbol :
       {"\0__asan_init\0"sv, "\0__msan_init\0"sv, "\0__tsan_init\0"sv, "\0__lsan_init\0"sv}) {
    if (memmem(first_segment.data(), first_segment.size(), symbol.data(), symbol.size()) != nullptr)
      return "it is built with a sanitizer";
  }
  return std::nullopt;
}

std::optional<std::string> why_not(const std::string& path, unsigned scripts) {
  constexpr unsigned kDeepestScripts = 4;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;  // exec will fail by itself.
  if (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
      ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()))
    return "it is setuid or setgid";
  if (access(path.c_str(), R_OK) != 0) return "it cannot be read";
  if (status.st_size == 0) return std::nullopt;
  const MappedFile mapped(path);
  const std::string_view file = as_chars(mapped.bytes());
  if (file.starts_with(ELFMAG)) return why_not_this_elf(file);
  if (!file.starts_with("#!") || scripts == kDeepestScripts) return std::nullopt;
  const std::string_view line = trimmed(file.substr(2, file.find('\n') - 2));
  return why_not(std::string(line.substr(0, line.find_first_of(" \t"))), scripts + 1);
}

}  // namespace

std::optional<std::string> find_program(const std::string& name,
                                        const std::optional<std::string>& search_path,
                                        const std::string& folder) {
  const std::filesystem::path start = folder;
  if (!search_path || name.contains('/')) {
    const std::string path = name.empty() ? start : start / name;
    return is_runnable(path) ? std::optional(path) : std::nullopt;
  }
  for (const auto entry : absl::StrSplit(*search_path, ':')) {
    if (std::string path = start / std::string(entry) / name; is_runnable(path)) return path;
  }
  return std::nullopt;
}

std::optional<std::string> why_not_joinable(const std::string& path) { return why_not(path, 0); }

}  // namespace padlens
