#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "support/text.h"

namespace padlens {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(other.release()) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Opens a regular file; anything else, such as a pipe that would block, is an error.
FileDescriptor open_input(const std::string& path);
std::string read_file(const std::string& path);
// Returns how many leading bytes could be read.
size_t read_at(const FileDescriptor& file, uint64_t offset, std::span<uint8_t> out);
// What to look for at the end of a source path: "./a.c" gives "a.c", and "../a.c" a whole path.
std::string source_pattern(const std::string& typed);
// Relative if the file is under the current folder, and otherwise as it is.
std::string path_from_here(const std::string& file);
bool write_all(int fd, std::string_view content);

// A file as it was when it was mapped. Writing into it changes the mapping, and reading past a new,
// earlier end raises SIGBUS. Replacing it by another file does neither.
class FileVersion {
 public:
  explicit FileVersion(std::string path);

  const std::string& path() const { return path_; }
  bool was_overwritten() const;

 private:
  std::string path_;
  uint64_t inode_ = 0;
  int64_t size_ = 0;
  std::filesystem::file_time_type modified_;
};

class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  ByteView bytes() const { return bytes_; }
  const FileDescriptor& descriptor() const { return file_; }

 private:
  FileDescriptor file_;
  ByteView bytes_;
};

}  // namespace padlens
