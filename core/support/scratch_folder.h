#pragma once

#include <filesystem>

#include "support/process.h"

namespace padlens {

// A private folder that is removed with its content, however this process ends. A debugger exits
// with no destructor run, and a signal may kill us, so a small process waits to do it then.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  // The remover acts when this is closed.
  FileDescriptor lifeline_;
  pid_t remover_ = 0;
};

}  // namespace padlens
