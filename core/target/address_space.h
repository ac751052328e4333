// What is known of the addresses of a program, for one command: what kind of memory each is in,
// and which symbol covers it.
#pragma once

#include <unordered_map>

#include "target/memory.h"
#include "target/place.h"
#include "target/program.h"
#include "target/thread_locals.h"

namespace padlens {

struct Heap;

class AddressSpace {
 public:
  AddressSpace(Host& host, Program& program, Progress& progress);
  ~AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

  const ProcessInfo& process() const { return process_; }
  Memory& memory() { return memory_; }
  ThreadLocals& thread_locals() { return thread_locals_; }
  Place place_of(uint64_t address);
  Place place_of(const Region& region);
  std::optional<NamedAddress> symbol_at(uint64_t address);

  // Read once, however large it is.
  const Heap& whole_heap();
  // The parts of the threads' stacks that lie beyond their stack pointers, in order of address.
  std::vector<Region> dead_stacks();

  // Where a pointer leads. Nothing if that cannot be told, as with no process or no map of it.
  std::optional<Place> verdict_on(uint64_t pointer);
  // The heap block in use that holds an address.
  std::optional<AddressRange> block_at(uint64_t address);
  // What kept those two from knowing: a heap that is damaged, or too large to read for one object.
  std::vector<std::string> heap_doubts() const;

 private:
  bool is_thread_local(uint64_t address);
  const Heap* heap();

  Host& host_;
  Program& program_;
  Progress& progress_;
  ProcessInfo process_;
  Memory memory_;
  ThreadLocals thread_locals_;
  std::optional<std::vector<ThreadStack>> stacks_;
  std::optional<std::vector<AddressRange>> thread_blocks_;
  std::unordered_map<uint64_t, std::optional<NamedAddress>> symbols_;
  std::optional<std::vector<Region>> file_mappings_;
  std::unique_ptr<Heap> heap_;
  bool has_judged_pointers_ = false;
  bool was_heap_skipped_ = false;
};

}  // namespace padlens
