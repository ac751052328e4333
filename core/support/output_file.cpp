#include "support/output_file.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

#include "support/error.h"
#include "support/files.h"

namespace padlens {
namespace {

namespace fs = std::filesystem;

bool is_descriptor_entry(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(fs::absolute(path).parent_path(), "/dev/fd", ignored);
}

// Follows links to a file that may not exist yet, but not the link that stands for a descriptor.
fs::path end_of_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks; ++links) {
    if (!fs::is_symlink(path, ignored) || is_descriptor_entry(path)) break;
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

bool holds_machine_code(const std::string& path) {
  std::array<uint8_t, 8> start{};
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string_view magic = as_chars(ByteView(start).first(read_at(file, 0, start)));
  return magic.starts_with("\177ELF") || magic == "!<arch>\n";
}

[[noreturn]] void fail_to_write(const std::string& path, int cause) {
  fail("cannot write {}: {}.", path, std::strerror(cause));
}

// Returns false, with nothing changed, if a new file cannot be made just like the old.
bool replace_in_one_step(const std::string& path, const struct stat* old,
                         std::string_view content) {
  const std::string target = end_of_links(path);
  const std::string draft = fmt::format("{}.{}.tmp", target, getpid());
  const FileDescriptor file(
      open(draft.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, old != nullptr ? 0600 : 0666));
  if (!file) return false;
  const bool is_alike = old == nullptr || (fchown(file.get(), old->st_uid, old->st_gid) == 0 &&
                                           fchmod(file.get(), old->st_mode & 07777) == 0);
  const bool is_written = is_alike && write_all(file.get(), content) && fsync(file.get()) == 0;
  const int cause = errno;
  // A file that is itself a mount point, as in a container, cannot be renamed over.
  if (is_written && rename(draft.c_str(), target.c_str()) == 0) return true;
  unlink(draft.c_str());
  if (is_alike && !is_written) fail_to_write(path, cause);
  return false;
}

}  // namespace

std::optional<int> descriptor_named_by(const std::string& path) {
  const fs::path end = end_of_links(path);
  int number = 0;
  if (!absl::SimpleAtoi(end.filename().string(), &number) || !is_descriptor_entry(end))
    return std::nullopt;
  return number;
}

bool is_open_on(int descriptor, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         S_ISREG(named.st_mode) && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

void check_can_replace(const std::string& path) {
  struct stat old{};
  if (stat(path.c_str(), &old) != 0) {
    if (errno != ENOENT) fail_to_write(path, errno);
    const fs::path folder = fs::absolute(end_of_links(path)).parent_path();
    if (!fs::is_directory(folder)) fail("cannot write {}: there is no such folder.", path);
    if (access(folder.c_str(), W_OK) != 0) fail_to_write(path, errno);
    return;
  }
  if (S_ISDIR(old.st_mode)) fail_to_write(path, EISDIR);
  // The kernel would let root write it.
  if ((old.st_mode & 0222) == 0) fail("cannot write {}: it is read-only.", path);
  if (access(path.c_str(), W_OK) != 0) fail_to_write(path, errno);
  // Any such file may be one that this command reads: a library, a debug file or a .dwo file.
  if (S_ISREG(old.st_mode) && holds_machine_code(path))
    fail("--output {} would overwrite a program, a library, debug info or a core dump.", path);
}

void replace_file(const std::string& path, std::string_view content) {
  check_can_replace(path);
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if ((!exists || (S_ISREG(old.st_mode) && old.st_nlink == 1)) &&
      replace_in_one_step(path, exists ? &old : nullptr, content))
    return;
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_TRUNC, 0666));
  if (!file || !write_all(file.get(), content)) fail_to_write(path, errno);
}

}  // namespace padlens
