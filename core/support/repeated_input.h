// Gives several runs of a program the same standard input: ours.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>

#include "support/files.h"

namespace padlens {

class RepeatedInput {
 public:
  RepeatedInput();

  // What is typed at a terminal cannot be kept without taking the terminal from the program. So
  // then only the first run gets it, and the others get an empty input.
  bool is_same_for_each_run() const { return !is_terminal_; }
  // Calls `run` with the descriptor that the program should read. Returns its result.
  int supply(const std::function<int(int)>& run);

 private:
  int supply_from_stream(const std::function<int(int)>& run);
  void feed(const FileDescriptor& program, const FileDescriptor& stop);

  bool is_terminal_;
  bool has_run_ = false;
  off_t start_;  // Negative for a pipe or a socket.
  // All that has been read from one.
  std::unique_ptr<FILE, int (*)(FILE*)> record_{nullptr, &std::fclose};
};

}  // namespace padlens
