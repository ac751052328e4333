// Holds all threads of a process still while it lasts, in a way that can never leave them stopped.
//
// The threads are seized and interrupted with ptrace. No signal is sent, so if padlens is killed or
// crashes, the kernel detaches them and they run on. Their stops are never waited for: that would
// take a signal that was on its way to one of them out of the kernel's keeping.
#pragma once

#include <csignal>
#include <future>
#include <mutex>
#include <thread>

#include "target/process_source.h"

namespace padlens {

class ProcessStop {
 public:
  // With no architecture, the registers are left unread.
  ProcessStop(uint64_t pid, const Architecture* architecture, ByteOrder order);
  ProcessStop(const ProcessStop&) = delete;
  ProcessStop& operator=(const ProcessStop&) = delete;
  ~ProcessStop();

  // The main thread first.
  const std::vector<ThreadState>& threads() const { return threads_; }

 private:
  void seize_threads();
  void read_registers(ThreadState& thread) const;

  // A process takes one tracer, so of several Python threads, each waits for its turn.
  static inline std::mutex turn_;
  std::scoped_lock<std::mutex> our_turn_{turn_};
  uint64_t pid_;
  const Architecture* architecture_;
  ByteOrder order_;
  std::vector<ThreadState> threads_;
  std::promise<void> may_go_on_;
  // ptrace ties a stopped thread to the one that stopped it, and Python may call from any thread.
  std::thread tracer_;
  sigset_t old_mask_{};
};

// The ids of a process's threads that have not ended, the main one first.
std::vector<uint64_t> threads_of_process(uint64_t pid);
// Names the setting or the state that keeps us from a process, given the error of the attempt.
[[noreturn]] void fail_to_attach(uint64_t pid, int error_number);

}  // namespace padlens
