#include <sys/mman.h>

#include <cerrno>
#include <csignal>

#include "runtime.h"

extern "C" void padlens_call_on_stack(void* argument, void (*work)(void*), void* top);

// Its frame is described through rbp, so that unwinding leads back to the old stack.
asm(R"(
  .pushsection .text
  .globl padlens_call_on_stack
  .hidden padlens_call_on_stack
padlens_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa rsp, 8
  .cfi_restore rbp
  ret
  .cfi_endproc
  .popsection
)");

namespace padlens::runtime {

__attribute__((tls_model("initial-exec"))) constinit thread_local bool is_aside = false;

void run_aside(void (*work)(void*), void* argument) {
  constexpr size_t kStackSize = 128 << 10;
  const int saved_errno = errno;
  sigset_t all;
  sigset_t old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  void* stack = mmap(nullptr, kStackSize, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack != MAP_FAILED) {
    is_aside = true;
    padlens_call_on_stack(argument, work, static_cast<char*>(stack) + kStackSize);
    is_aside = false;
    munmap(stack, kStackSize);
  }
  pthread_sigmask(SIG_SETMASK, &old, nullptr);
  errno = saved_errno;
}

}  // namespace padlens::runtime
