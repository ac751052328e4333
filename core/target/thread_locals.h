// Finds the block in which a thread keeps the thread-local variables of a module.
//
// The main program's block lies where the ABI says, next to the thread pointer. A library's place
// is the loader's choice: also at a fixed distance if it was loaded early, and otherwise on the
// heap, where a vector of each thread leads. glibc exports the offsets of the fields involved, for
// libthread_db. They are read here as data, so no code of the target's libc has to run.
#pragma once

#include "target/loader_list.h"
#include "target/program.h"

namespace padlens {

class ThreadLocals {
 public:
  struct Answer {
    std::optional<uint64_t> start;
    // With no start: the thread has never used the block, so it has none. Otherwise it is unknown.
    bool is_unallocated = false;
  };

  ThreadLocals(Program& program, Memory& memory) : program_(program), memory_(memory) {}

  // The thread needs its innermost frame.
  Answer block_of(const Module& module, const ThreadStack& thread);

 private:
  const std::vector<LoaderEntry>& loader_list();
  std::optional<uint64_t> runtime_symbol(const std::string& name);
  std::optional<uint64_t> read_int(uint64_t address);
  std::optional<uint64_t> listed_thread_pointer(uint64_t kernel_id, const ThreadLocalAbi& abi);
  std::optional<uint64_t> field_offset(const std::string& name);
  std::optional<uint64_t> read_field(std::optional<uint64_t> record, const std::string& name);
  std::optional<uint64_t> generation_of(uint64_t module_id);
  Answer glibc_block(const LoaderEntry& entry, uint64_t base, const ThreadLocalAbi& abi);
  Answer musl_block(const LoaderEntry& entry, uint64_t base, const ThreadLocalAbi& abi);

  Program& program_;
  Memory& memory_;
  std::optional<std::vector<LoaderEntry>> loader_list_;
  std::map<std::string, std::optional<uint64_t>> symbols_;
};

}  // namespace padlens
