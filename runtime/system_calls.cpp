#include "system_calls.h"

#include <linux/seccomp.h>

#include <cerrno>
#include <cstdarg>
#include <ctime>

#include "mappings.h"
#include "real_functions.h"
#include "runtime.h"

namespace padlens::runtime {
namespace {

constexpr uintptr_t kPage = protocol::kPageSize;

std::atomic<unsigned> filters;
std::atomic<unsigned> threads_in_calls;

// The kernel copies the new mask in before it looks at `how`. So with no valid `how` the call
// changes nothing, and its error tells whether the page can be read.
bool is_page_readable(const SystemCalls& system_call, uintptr_t page) {
  constexpr int kNoSuchOperation = -1;
  constexpr size_t kMaskSize = 8;
  return page != 0 &&
         system_call(SYS_rt_sigprocmask, kNoSuchOperation, page * kPage, 0, kMaskSize) == -EINVAL;
}

}  // namespace

SystemCalls::SystemCalls() {
  ++threads_in_calls;
  are_allowed_ = filters == 0;
}

SystemCalls::~SystemCalls() { --threads_in_calls; }

Readability readability_of(const void* buffer, size_t size, uintptr_t& known_page) {
  const auto address = reinterpret_cast<uintptr_t>(buffer);
  if (size == 0 || size > UINTPTR_MAX - address) return Readability::kUnreadable;
  const uintptr_t first = address / kPage;
  const uintptr_t last = (address + size - 1) / kPage;
  // Most records are locals, and share a page with this very frame.
  const uintptr_t own_page = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) / kPage;
  if ((first == last && (first == own_page || first == known_page)) ||
      is_in_plain_heap(address, size))
    return Readability::kReadable;
  const SystemCalls system_call;
  if (!system_call) return Readability::kUnknown;
  for (uintptr_t page = first; page <= last; ++page) {
    if (!is_page_readable(system_call, page)) return Readability::kUnreadable;
  }
  known_page = last;
  return Readability::kReadable;
}

bool sets_filter(long number, long operation) {
  const auto code = static_cast<unsigned>(operation);
  if (number == SYS_prctl) return code == PR_SET_SECCOMP;
  return number == SYS_seccomp &&
         (code == SECCOMP_SET_MODE_STRICT || code == SECCOMP_SET_MODE_FILTER);
}

// A filter may cover every thread, so those that are in our calls must finish first. The wait has
// an end because a forked child inherits their count, and not the threads.
void end_system_calls() {
  constexpr timespec kPause{.tv_nsec = 1'000'000};
  constexpr unsigned kMostPauses = 2000;
  const SystemCalls system_call;
  ++filters;
  for (unsigned pauses = 0; system_call && threads_in_calls > 1 && pauses < kMostPauses; ++pauses)
    system_call(SYS_nanosleep, &kPause, 0);
}

bool is_in_sandbox() { return filters != 0; }

void resume_system_calls() { --filters; }

PADLENS_WRAPPER int wrap_prctl(int option, ...) noexcept {
  std::array<long, 4> arguments{};
  va_list list;
  va_start(list, option);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  return static_cast<int>(with_sandbox_check(SYS_prctl, option, [&] {
    return REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
  }));
}
PADLENS_INTERPOSE(prctl)

}  // namespace padlens::runtime
