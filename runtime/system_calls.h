// The runtime's own system calls, and the sandboxes that may forbid them.
//
// A seccomp filter may kill a process for any call that it does not expect. So the runtime sees the
// program ask for a filter, and from then on makes no call of its own.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "instructions.h"

namespace padlens::runtime {

// The runtime may make system calls only while it holds one of these that is true.
class SystemCalls {
 public:
  SystemCalls();
  SystemCalls(const SystemCalls&) = delete;
  SystemCalls& operator=(const SystemCalls&) = delete;
  ~SystemCalls();

  explicit operator bool() const { return are_allowed_; }

  // Goes straight to the kernel, and returns a negative errno on failure. libc's functions would
  // set errno, may be the program's own or ours, and are points where a thread can be cancelled.
  template <typename... Arguments>
  long operator()(long number, Arguments... arguments) const {
    // NOLINTNEXTLINE(google-readability-casting): an argument is an integer or a pointer.
    return enter_kernel(number, {(long)arguments...});
  }

 private:
  bool are_allowed_;
};

enum class Readability : uint8_t { kReadable, kUnreadable, kUnknown };
// Asks the kernel each time, as a page that could be read at one call may be gone at the next.
// `known_page` carries the number of a readable page from one buffer of a call to its next.
Readability readability_of(const void* buffer, size_t size, uintptr_t& known_page);

bool sets_filter(long number, long operation);
bool is_in_sandbox();
void end_system_calls();
void resume_system_calls();

// Makes the program's system call through `call`. If it sets a filter, ours end first.
template <typename MakeCall>
long with_sandbox_check(long number, long operation, const MakeCall& call) {
  if (!sets_filter(number, operation)) return call();
  end_system_calls();
  const long result = call();
  // libseccomp learns what the kernel can do from calls that fail.
  if (result == -1) resume_system_calls();
  return result;
}

}  // namespace padlens::runtime
