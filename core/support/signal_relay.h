// Stands between signals and a child that runs in our place, so that the child gets each one once.
//
// A signal that is sent to our process alone is meant for the child, and is passed on. One that is
// sent to the process group, as Ctrl-C is, reaches the child by itself. The kernel does not say
// which kind a signal was. So a witness process waits in the same group with all signals blocked:
// a signal that is pending there too was sent to the group.
#pragma once

#include <csignal>
#include <map>

#include "support/files.h"

namespace padlens {

// There can be one at a time. While it lasts, no signal that can be caught ends this process.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // Relays to the child until it ends. Returns the status as waitpid gives it.
  int wait_for_child(pid_t child) const;
  // Whether SIGINT, SIGQUIT, SIGTERM or SIGHUP has come.
  bool was_told_to_stop() const;

 private:
  FileDescriptor witness_socket_;
  pid_t witness_ = 0;
  std::map<int, struct sigaction> old_actions_;
};

}  // namespace padlens
