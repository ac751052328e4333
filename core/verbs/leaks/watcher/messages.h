// The watcher's end of one connection from the runtime.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include "support/files.h"

namespace padlens {

template <typename Message>
bool receive(const FileDescriptor& connection, Message& message) {
  constexpr int kPatienceMs = 5000;
  pollfd waiting{connection.get(), POLLIN, 0};
  return poll(&waiting, 1, kPatienceMs) == 1 &&
         recv(connection.get(), &message, sizeof message, 0) == sizeof message;
}

template <typename Message>
void reply(const FileDescriptor& connection, const Message& message) {
  send(connection.get(), &message, sizeof message, MSG_NOSIGNAL);
}

}  // namespace padlens
