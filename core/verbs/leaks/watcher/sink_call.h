// What is around a buffer when it reaches a sink: the calls that led there, and the objects in
// reach of them, any of which may be the buffer or what was copied into it.
#pragma once

#include "verbs/leaks/watcher/executable.h"

namespace padlens {

struct LiveObject {
  const Type* type = nullptr;
  // Nothing for one that is known only by its copy, or only to lie in the frame of the buffer.
  std::optional<uint64_t> address;
  std::string variable;
  std::string function;
  bool is_pointee = false;  // So it may be the first of an array.
};

// A member of an object, named as its user would name it: the library's own members are left out.
LiveObject part_of(const LiveObject& whole, Trail trail);

class SinkCall {
 public:
  // `frames` are innermost first, each with its stack pointer.
  SinkCall(Executable& executable, Memory& memory, std::vector<Frame> frames);

  struct HeapBlock {
    uint64_t start = 0;
    uint16_t site = 0;
  };
  // The block that may hold this address, by the runtime's hints.
  std::optional<HeapBlock> block_at(uint64_t address) const;
  LeakOrigin origin_of(int64_t phase, const Type* expected) const;
  Executable& executable() const { return executable_; }

  // Where in the table the poison for this address was taken from, if it got any.
  std::optional<uint32_t> phase_at(uint64_t address) const;
  bool is_on_stack(uint64_t address) const;
  Storage storage_of(uint64_t address) const;
  // Of an address on the stack.
  std::string function_holding(uint64_t address) const;
  std::vector<LiveObject> objects_near(uint64_t buffer) const;
  std::vector<CallSite> backtrace() const;
  Memory& memory() const { return memory_; }

 private:
  std::pair<const Frame*, Module*> frame_holding(uint64_t address) const;
  void add_locals(const Frame& frame, const Module& module, bool owns_buffer,
                  std::vector<LiveObject>& found) const;
  void follow_pointers(const LiveObject& object, unsigned hops,
                       std::vector<LiveObject>& found) const;

  Executable& executable_;
  Program& program_;
  const Instrumenter& instrumenter_;
  Memory& memory_;
  std::vector<Frame> frames_;
  // The addresses for which `block_` is the answer.
  mutable AddressRange searched_;
  mutable std::optional<HeapBlock> block_;
};

}  // namespace padlens
