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

std::string path_from_here(const std::string& file) {
  std::error_code ignored;
  const std::filesystem::path here = std::filesystem::current_path(ignored);
  for (const std::string relative : {std::filesystem::relative(file, ignored),
                                     std::filesystem::path(file).lexically_relative(here)}) {
    if (!relative.empty() && !relative.starts_with("../")) return relative;
  }
  return file;
}

bool write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

FileVersion::FileVersion(std::string path) : path_(std::move(path)) {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) return;
  inode_ = status.st_ino;
  size_ = status.st_size;
  std::error_code ignored;
  modified_ = fs::last_write_time(path_, ignored);
  path_ = fs::absolute(path_, ignored);
}

bool FileVersion::was_overwritten() const {
  const FileVersion now(path_);
  return inode_ != 0 && now.inode_ == inode_ && (now.size_ != size_ || now.modified_ != modified_);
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
