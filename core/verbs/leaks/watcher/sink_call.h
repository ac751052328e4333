// What is around a buffer when it reaches a sink: the calls that led there, and the objects in
// reach of them, any of which may be the buffer or what was copied into it.
#pragma once

#include "verbs/leaks/watcher/instrumenter.h"

namespace padlens {

struct LiveObject {
  const Type* type = nullptr;
  // Nothing for what a pointer that is optimised out points to.
  std::optional<uint64_t> address;
  std::string variable;
  std::string function;
  bool is_pointee = false;  // So it may be the first of an array.
};

class Scene {
 public:
  // `frames` are innermost first, each with its stack pointer.
  Scene(Program& program, const Instrumenter& instrumenter, const FileDescriptor& memory,
        std::vector<Frame> frames);

  // Where in the table the poison for this address was taken from, if it got any.
  std::optional<uint32_t> phase_at(uint64_t address) const;
  bool is_on_stack(uint64_t address) const;
  std::string storage_of(uint64_t address) const;
  // Of an address on the stack.
  std::string function_holding(uint64_t address) const;
  std::vector<LiveObject> objects_near(uint64_t buffer) const;
  std::vector<CallSite> backtrace() const;
  std::vector<uint8_t> read(uint64_t address, size_t size) const;

 private:
  std::pair<const Frame*, Module*> frame_holding(uint64_t address) const;
  std::optional<uint64_t> pointer_at(uint64_t address) const;
  void follow(const LiveObject& object, unsigned hops, std::vector<LiveObject>& found) const;

  Program& program_;
  const Instrumenter& instrumenter_;
  const FileDescriptor& memory_;
  std::vector<Frame> frames_;
};

}  // namespace padlens
