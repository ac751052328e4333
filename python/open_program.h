// A program that Python has opened: its file alone, or with a core dump or a process.
//
// Every call here may run without the GIL. Types are built lazily, so one thread at a time may use
// them.
#pragma once

#include <mutex>

#include "target/snapshot.h"
#include "verbs/context.h"

namespace padlens {

class OpenProgram {
 public:
  explicit OpenProgram(const SnapshotOptions& options);

  // Fails if a file of `program` or the core was overwritten, as reading it could then crash.
  std::unique_lock<std::mutex> lock(const Program& program);
  // A process may load libraries, and then has a new Program. The old one lasts while it is held.
  std::shared_ptr<Program> program();

  // Calls `work` under the lock. A process is stopped by the first read that needs it to be, and
  // goes on when `work` ends. Returns the warnings.
  std::vector<std::string> use(const Options& options, const std::function<void(Context&)>& work);

 private:
  std::mutex mutex_;
  std::optional<FileVersion> core_;
  std::unique_ptr<Host> host_;
  std::shared_ptr<Program> program_;
  SessionState session_;
};

}  // namespace padlens
