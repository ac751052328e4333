// What /proc says of a process on this machine.
#pragma once

#include "support/files.h"
#include "target/memory.h"

namespace padlens {

// Empty if there is no such process or thread, or it may not be read.
std::string proc_file(uint64_t id, std::string_view name);
// The value of one line of its `status` file, such as "TracerPid".
std::string status_field(uint64_t id, std::string_view name);
std::vector<Region> regions_of_process(uint64_t id);

// A process's memory through its `mem` file. It is read as it is, whether or not it is running.
class ProcessMemory final : public MemorySource {
 public:
  // `id` may be that of any of its threads.
  ProcessMemory(uint64_t id, FileDescriptor file) : id_(id), file_(std::move(file)) {}

  size_t read(uint64_t address, std::span<uint8_t> out) override;
  std::vector<Region> regions() override { return regions_of_process(id_); }
  const FileDescriptor& file() const { return file_; }

 private:
  uint64_t id_;
  FileDescriptor file_;
};

}  // namespace padlens
