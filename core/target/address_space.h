// What is known of the addresses of a program, for one command: what kind of memory each is in,
// and which symbol covers it.
#pragma once

#include <unordered_map>

#include "target/memory.h"
#include "target/program.h"
#include "target/thread_locals.h"

namespace padlens {

enum class Place : uint8_t { kUnmapped, kStack, kHeap, kGlobal, kCode, kMapped, kThreadLocal };
std::string_view name_of(Place place);

class AddressSpace {
 public:
  AddressSpace(Host& host, Program& program);
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

  const ProcessInfo& process() const { return process_; }
  Memory& memory() { return memory_; }
  ThreadLocals& thread_locals() { return thread_locals_; }
  Place place_of(uint64_t address);
  Place place_of(const Region& region);
  std::optional<NamedAddress> symbol_at(uint64_t address);

 private:
  bool is_thread_local(uint64_t address);

  Host& host_;
  Program& program_;
  ProcessInfo process_;
  Memory memory_;
  ThreadLocals thread_locals_;
  std::optional<std::vector<ThreadStack>> stacks_;
  std::optional<std::vector<AddressRange>> thread_blocks_;
  std::unordered_map<uint64_t, std::optional<NamedAddress>> symbols_;
};

}  // namespace padlens
