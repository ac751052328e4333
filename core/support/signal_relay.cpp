#include "support/signal_relay.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "support/error.h"
#include "support/process.h"

namespace padlens {
namespace {

// A signal handler can reach no object but these.
std::atomic<pid_t> relayed_child;
std::atomic<int> socket_to_witness;
std::atomic<int> stop_signal;

bool is_among(int signal, std::initializer_list<int> signals) {
  return std::ranges::count(signals, signal) > 0;
}

// Job control must stop us too, or the shell would wait for a stopped program.
void stop_as_by_default(int signal) {
  const struct sigaction by_default{};
  struct sigaction own{};
  sigaction(signal, &by_default, &own);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  sigaction(signal, &own, nullptr);
}

bool take_if_pending(int signal) {
  sigset_t signals;
  if (sigpending(&signals) != 0 || sigismember(&signals, signal) != 1) return false;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  return sigwait(&signals, &signal) == 0;
}

[[noreturn]] void be_witness(int socket) {
  // It must not keep a pipe open that another process waits on.
  dup2(socket, 0);
#ifdef __linux__
  closefrom(1);
#else
  for (int file = getdtablesize() - 1; file > 0; --file) close(file);
#endif
  for (int signal = 0; read(0, &signal, sizeof signal) == sizeof signal;) {
    const bool was_pending = take_if_pending(signal);
    if (write(0, &was_pending, sizeof was_pending) < 0) break;
  }
  _exit(0);
}

// The kernel signals the youngest member of a group first, so the witness has it before we do.
bool witness_got(int signal) {
  bool was_pending = false;
  return send(socket_to_witness, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         read(socket_to_witness, &was_pending, sizeof was_pending) > 0 && was_pending;
}

bool was_sent_to_group(int signal) {
  if (!witness_got(signal)) return false;
  // Ordinary signals do not queue. Those that came meanwhile may be one at the witness, and not us.
  while (signal <= SIGSYS && take_if_pending(signal)) witness_got(signal);
  return true;
}

void relay(int signal, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const bool is_from_a_process = info->si_code == SI_USER || info->si_code == SI_QUEUE;
  if (!is_from_a_process && is_among(signal, {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})) {
    std::signal(signal, SIG_DFL);  // The fault is our own.
    return;
  }
  if (is_among(signal, {SIGINT, SIGQUIT, SIGTERM, SIGHUP})) stop_signal = signal;
  const pid_t child = relayed_child;
  const bool is_for_group = was_sent_to_group(signal);
  // Alone, a child that makes a group of its own would have led this one, and stayed in it.
  const bool is_for_child = !is_for_group || (getpgrp() == getpid() && getpgid(child) != getpid());
  const bool is_ours = is_from_a_process && (info->si_pid == getpid() || info->si_pid == child);
  if (child > 0 && is_for_child && !is_ours) {
#ifdef __linux__
    if (info->si_code == SI_QUEUE) sigqueue(child, signal, info->si_value);
    if (info->si_code != SI_QUEUE)
#endif
      kill(child, signal);
  }
  if (signal == SIGTSTP) stop_as_by_default(signal);
  errno = saved_errno;
}

}  // namespace

SignalRelay::SignalRelay() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    fail("cannot make a socket: {}.", std::strerror(errno));
  witness_socket_ = FileDescriptor(ends[0]);
  const FileDescriptor other_end(ends[1]);
  fcntl(ends[0], F_SETFD, FD_CLOEXEC);
  socket_to_witness = ends[0];
  stop_signal = 0;

  const BlockedSignals blocked;
  witness_ = fork();
  if (witness_ == 0) be_witness(other_end.get());
  struct sigaction action{};
  action.sa_sigaction = relay;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (int signal = 1; signal < NSIG; ++signal) {
    // An ignored signal stays so, since the child inherits that.
    struct sigaction old{};
    if (is_among(signal, {SIGKILL, SIGSTOP, SIGTTIN, SIGTTOU, SIGCHLD}) ||
        sigaction(signal, nullptr, &old) != 0 || old.sa_handler == SIG_IGN)
      continue;
    sigaction(signal, &action, &old_actions_[signal]);
  }
}

SignalRelay::~SignalRelay() {
  for (const auto& [signal, action] : old_actions_) sigaction(signal, &action, nullptr);
  witness_socket_ = FileDescriptor();
  if (witness_ > 0) wait_for(witness_);
}

int SignalRelay::wait_for_child(pid_t child) const {
  relayed_child = child;
  // One that came before there was a child.
  if (stop_signal != 0) kill(child, stop_signal);
  const int status = wait_for(child);
  relayed_child = 0;
  return status;
}

bool SignalRelay::was_told_to_stop() const { return stop_signal != 0; }

}  // namespace padlens
