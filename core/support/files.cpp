#include "support/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "support/error.h"

namespace padlens {

namespace fs = std::filesystem;

FileDescriptor open_input(const std::string& path) {
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    fail("cannot open {}: {}.", path, std::strerror(errno));
  }
  if (!S_ISREG(status.st_mode)) fail("cannot open {}: it is not a regular file.", path);
  return file;
}

std::string read_file(const std::string& path) {
  return std::string(as_chars(MappedFile(path).bytes()));
}

size_t read_at(const FileDescriptor& file, uint64_t offset, std::span<uint8_t> out) {
  size_t done = 0;
  while (done < out.size()) {
    const ssize_t got =
        pread(file.get(), out.data() + done, out.size() - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += got;
  }
  return done;
}

std::string source_pattern(const std::string& typed) {
  const fs::path path = fs::path(typed).lexically_normal();
  const bool is_outside = path == "." || path.string().starts_with("..");
  return is_outside ? fs::absolute(path).lexically_normal() : path;
}

bool write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

void replace_file(const std::string& path, std::string_view content) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  // A device or a pipe is written in place; a link is followed, not replaced.
  const bool in_place = exists && !S_ISREG(old.st_mode);
  const std::string target = exists && !in_place ? fs::canonical(path).string() : path;
  const std::string draft = in_place ? path : fmt::format("{}.{}.tmp", target, getpid());
  const int flags = O_WRONLY | O_CLOEXEC | (in_place ? 0 : O_CREAT | O_EXCL);
  const FileDescriptor file(open(draft.c_str(), flags, exists ? old.st_mode & 0777 : 0666));
  if (file && write_all(file.get(), content) &&
      (in_place || (fsync(file.get()) == 0 && rename(draft.c_str(), target.c_str()) == 0))) {
    return;
  }
  const int cause = errno;
  if (file && !in_place) unlink(draft.c_str());
  fail("cannot write {}: {}.", path, std::strerror(cause));
}

MappedFile::MappedFile(const std::string& path) : file_(open_input(path)) {
  const auto size = static_cast<size_t>(lseek(file_.get(), 0, SEEK_END));
  if (size == 0) return;
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (start == MAP_FAILED) fail("cannot read {}: {}.", path, std::strerror(errno));
  bytes_ = {static_cast<const uint8_t*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<uint8_t*>(bytes_.data()), bytes_.size());
}

}  // namespace padlens
