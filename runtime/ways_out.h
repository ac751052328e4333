// The ways in which bytes leave through the kernel, and how a sink's arguments lead to its buffers.
#pragma once

#include <sys/syscall.h>

#include "call_paths.h"

namespace padlens::runtime {

constexpr long kNoSystemCall = -1;

// Each row has libc's function, the system call with the same arguments, the way, and the places of
// the two arguments that the way needs, counted from 1.
// clang-format off
#define PADLENS_SYSTEM_SINKS(X) \
  X(write, SYS_write, kBuffer, 2, 3) \
  X(pwrite, SYS_pwrite64, kBuffer, 2, 3) \
  X(pwrite64, kNoSystemCall, kBuffer, 2, 3) \
  X(send, kNoSystemCall, kBuffer, 2, 3) \
  X(sendto, SYS_sendto, kBuffer, 2, 3) \
  X(writev, SYS_writev, kVector, 2, 3) \
  X(pwritev, SYS_pwritev, kVector, 2, 3) \
  X(pwritev64, kNoSystemCall, kVector, 2, 3) \
  X(pwritev2, SYS_pwritev2, kVector, 2, 3) \
  X(pwritev64v2, kNoSystemCall, kVector, 2, 3) \
  X(vmsplice, SYS_vmsplice, kVector, 2, 3) \
  X(process_vm_writev, SYS_process_vm_writev, kVector, 2, 3) \
  X(sendmsg, SYS_sendmsg, kMessage, 2, 2) \
  X(sendmmsg, SYS_sendmmsg, kMessages, 2, 3) \
  X(setsockopt, SYS_setsockopt, kBuffer, 4, 5) \
  X(setxattr, SYS_setxattr, kBuffer, 3, 4) \
  X(lsetxattr, SYS_lsetxattr, kBuffer, 3, 4) \
  X(fsetxattr, SYS_fsetxattr, kBuffer, 3, 4) \
  X(ioctl, SYS_ioctl, kIoctl, 3, 2) \
  X(msgsnd, SYS_msgsnd, kQueueMessage, 2, 3) \
  X(mq_send, kNoSystemCall, kBuffer, 2, 3) \
  X(mq_timedsend, SYS_mq_timedsend, kBuffer, 2, 3) \
  X(aio_write, kNoSystemCall, kAsyncRequest, 1, 1) \
  X(aio_write64, kNoSystemCall, kAsyncRequest, 1, 1) \
  X(lio_listio, kNoSystemCall, kAsyncRequests, 2, 3) \
  X(lio_listio64, kNoSystemCall, kAsyncRequests, 2, 3)
// clang-format on

// `amount` is a length, a count or an ioctl's request, as the way has it.
void inspect_arguments(Call call, protocol::Way way, uint64_t address, uint64_t amount);

}  // namespace padlens::runtime
