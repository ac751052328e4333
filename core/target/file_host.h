#pragma once

#include "target/host.h"

namespace padlens {

// A host with files and no process: the shell's, and Python's.
class FileHost final : public Host {
 public:
  explicit FileHost(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  std::string_view name() const override { return "shell"; }
  bool is_debugger() const override { return false; }
  std::vector<ModuleImage> modules() override;

 private:
  std::vector<std::string> paths_;
};

}  // namespace padlens
