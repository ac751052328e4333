#include "connection.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>

#include "heap.h"

namespace padlens::runtime {

sockaddr_un watcher_socket;
uint32_t executable_number;

Connection::Connection(const SystemCalls& system_call) : system_call_(system_call) {
  // A debugger's trap resets the handler of SIGTRAP if it comes while that is blocked.
  const uint64_t all = ~(uint64_t{1} << (SIGTRAP - 1));
  system_call_(SYS_rt_sigprocmask, SIG_BLOCK, &all, &old_signal_mask_, sizeof all);
  const long pages = system_call_(SYS_mmap, 0, sizeof *messages_, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages < 0) return;
  messages_ = __builtin_bit_cast(Messages*, pages);
  messages_->question.thread = system_call_(SYS_gettid);
  messages_->question.executable = executable_number;
  messages_->question.block_hints = reinterpret_cast<uint64_t>(block_hints.data());
  socket_ = system_call_(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  long result = 0;
  do {
    result = system_call_(SYS_connect, socket_, &watcher_socket, sizeof watcher_socket);
  } while (result == -EINTR);
  is_open_ = result == 0;
}

Connection::~Connection() {
  if (socket_ >= 0) system_call_(SYS_close, socket_);
  if (messages_ != nullptr) system_call_(SYS_munmap, messages_, sizeof *messages_);
  system_call_(SYS_rt_sigprocmask, SIG_SETMASK, &old_signal_mask_, 0, sizeof old_signal_mask_);
}

bool Connection::transfer(long call, const void* data, size_t size) const {
  long result = 0;
  do {
    result = system_call_(call, socket_, data, size, MSG_NOSIGNAL);
  } while (result == -EINTR);
  return result == static_cast<long>(size);
}

}  // namespace padlens::runtime
