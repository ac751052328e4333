// One exchange with the watcher. It has a socket of its own, so that the program never finds a
// descriptor of ours, and signals wait until it ends, so that no handler runs in the middle of it.
#pragma once

#include <sys/un.h>

#include "protocol.h"
#include "system_calls.h"

namespace padlens::runtime {

// Set as the runtime starts.
extern sockaddr_un watcher_socket;
extern uint32_t executable_number;

class Connection {
 public:
  // These lie in pages of their own, as the caller's stack may be a signal handler's small one.
  struct Messages {
    protocol::Question question;
    protocol::Verdict verdict;
    protocol::PageRequest page_request;
  };

  explicit Connection(const SystemCalls& system_call);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Null if the watcher cannot be reached.
  Messages* messages() const { return is_open_ ? messages_ : nullptr; }

  template <typename Out, typename In>
  bool exchange(const Out& out, In& in) const {
    return transfer(SYS_sendto, &out, sizeof out) && transfer(SYS_recvfrom, &in, sizeof in);
  }

 private:
  bool transfer(long call, const void* data, size_t size) const;

  const SystemCalls& system_call_;
  uint64_t old_signal_mask_ = 0;
  long socket_ = -1;
  Messages* messages_ = nullptr;
  bool is_open_ = false;
};

// One question, which `fill` completes, and its short reply. Returns whether that came.
template <typename Reply, typename Fill>
bool ask(protocol::Question::Kind kind, Reply& reply, const Fill& fill) {
  const SystemCalls system_call;
  if (!system_call) return false;
  const Connection connection(system_call);
  if (connection.messages() == nullptr) return false;
  protocol::Question& question = connection.messages()->question;
  question.kind = kind;
  fill(question);
  return connection.exchange(question, reply);
}

}  // namespace padlens::runtime
