#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "support/files.h"

namespace padlens {

struct Launch {
  std::vector<std::string> command;
  // Added to our own.
  std::vector<std::pair<std::string, std::string>> environment;
  // The child's descriptor, and ours that it gets, in this order.
  std::vector<std::pair<int, int>> descriptors;
  // For a helper that must outlast us: it gets a process group of its own, and none of our
  // environment.
  bool is_set_apart = false;
};

// Neither end is inherited.
struct Pipe {
  Pipe();

  FileDescriptor reader;
  FileDescriptor writer;
};

// Blocks every signal in this thread while it lasts.
class BlockedSignals {
 public:
  BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

 private:
  sigset_t old_{};
};

// A thread of ours must take no signal that a debugger or a handler waits for.
std::thread thread_without_signals(std::function<void()> work);

pid_t start_process(const Launch& launch);
// The status as waitpid gives it.
int wait_for(pid_t child);
// Runs a command with no input and returns all that it printed.
std::string output_of(const std::vector<std::string>& command);
// Whether `work` would kill this process, as tried in a copy of it.
bool would_crash(const std::function<void()>& work);
[[noreturn]] void become(const std::vector<std::string>& command);

}  // namespace padlens
