// A core file or a live process: its memory, its threads and what the kernel said of it.
#pragma once

#include <map>

#include "sources/object_file.h"
#include "support/progress.h"
#include "target/arch/architecture.h"
#include "target/host.h"

namespace padlens {

struct ThreadState {
  uint64_t id = 0;             // The kernel's number for it.
  std::optional<Frame> frame;  // Absent if its registers could not be read.
};

// The signal that ended a process.
struct FatalSignal {
  // qemu records nothing of where the signal came from, and its signal frames show no faults.
  bool is_described = true;
  // A call such as kill or raise sent it, as opposed to a fault.
  bool was_sent = false;
  bool was_sent_by_itself = false;
};

class ProcessSource : public MemorySource {
 public:
  virtual ProcessInfo info() const = 0;
  // The one that crashed comes first, or else the main one.
  virtual const std::vector<ThreadState>& threads() = 0;
  // The auxiliary vector, in which the kernel tells a program where it and the vDSO are loaded.
  virtual ByteView auxiliary_vector() const = 0;
  virtual std::optional<FatalSignal> fatal_signal() const { return std::nullopt; }
  // A folder in which the process's own paths are valid, if that is not the root.
  virtual std::string root_folder() const { return ""; }
  virtual std::vector<std::string> warnings() { return {}; }

  // A live process is stopped by the first read that needs it to be, until `resume` is called.
  virtual bool is_stopped_by_us() const { return false; }
  virtual void resume() {}
};

// The core may be compressed. It must be of the same kind of processor as `program`.
std::shared_ptr<ProcessSource> open_core(const std::string& path, const ObjectFile& program,
                                         Progress& progress);
std::shared_ptr<ProcessSource> open_process(uint64_t pid, const ObjectFile& program);

// A file that has no name on any disk, and a path by which this process can open it.
std::pair<FileDescriptor, std::string> file_in_memory(ByteView content);

// For a debugger's core or process. Each is null unless it can be read directly.
std::shared_ptr<MemorySource> memory_of_core(const std::string& path);
std::shared_ptr<MemorySource> memory_of_debugged_process(uint64_t pid,
                                                         const std::string& program_path);

}  // namespace padlens
