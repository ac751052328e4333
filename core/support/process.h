#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

namespace padlens {

struct Launch {
  std::vector<std::string> command;
  // Added to our own.
  std::vector<std::pair<std::string, std::string>> environment;
  // The child's descriptor, and ours that it gets, in this order.
  std::vector<std::pair<int, int>> descriptors;
};

pid_t start_process(const Launch& launch);
// The status as waitpid gives it.
int wait_for(pid_t child);
// Runs a command with no input and returns all that it printed.
std::string output_of(const std::vector<std::string>& command);
// Whether `work` would kill this process, as tried in a copy of it.
bool would_crash(const std::function<void()>& work);
[[noreturn]] void become(const std::vector<std::string>& command);

}  // namespace padlens
