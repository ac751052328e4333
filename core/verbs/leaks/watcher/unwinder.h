// Unwinds a watched thread from outside its process, with libdwfl. A stack that ends in garbage, as
// a coroutine's may, would crash an unwinder inside the process. Here it only ends the backtrace.
#pragma once

#include <elfutils/libdwfl.h>

#include "protocol.h"
#include "support/files.h"
#include "target/program.h"

namespace padlens {

class Unwinder {
 public:
  // For the modules as they lie now.
  explicit Unwinder(Program& program);
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;

  // The program's own frames, innermost first, each with its stack pointer and saved registers.
  std::vector<Frame> frames_at(const protocol::BufferAtSink& sink, const FileDescriptor& memory);
  // How the runtime can tell the innermost `depth` of those frames again.
  protocol::Path path_through(std::span<const Frame> frames, size_t depth);

 private:
  struct Request;

  Program& program_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  Request* request_ = nullptr;
};

}  // namespace padlens
