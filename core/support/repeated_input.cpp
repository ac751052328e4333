#include "support/repeated_input.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <poll.h>

#include <cstring>
#include <thread>

#include "support/error.h"
#include "support/process.h"

namespace padlens {
namespace {

// Returns false if `stop` became ready first.
bool wait_until_ready(int descriptor, short event, const FileDescriptor& stop) {
  std::array<pollfd, 2> waiting = {{{descriptor, event, 0}, {stop.get(), POLLIN, 0}}};
  while (poll(waiting.data(), waiting.size(), -1) < 0 && errno == EINTR) {
  }
  return waiting[1].revents == 0;
}

}  // namespace

RepeatedInput::RepeatedInput() : is_terminal_(isatty(0) != 0), start_(lseek(0, 0, SEEK_CUR)) {
  // An inherited descriptor has no flag. Any other means that our input was closed.
  if (is_terminal_ || start_ >= 0 || fcntl(0, F_GETFD) != 0) return;
  record_.reset(std::tmpfile());
  if (!record_) fail("cannot make a file to keep the input in: {}.", std::strerror(errno));
  fcntl(fileno(record_.get()), F_SETFD, FD_CLOEXEC);
}

int RepeatedInput::supply(const std::function<int(int)>& run) {
  if (record_) return supply_from_stream(run);
  if (!std::exchange(has_run_, true)) return run(0);
  if (is_terminal_) return run(FileDescriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get());
  // Whoever reads next goes on from where the first run stopped.
  const absl::Cleanup restore = [end = lseek(0, 0, SEEK_CUR)] { lseek(0, end, SEEK_SET); };
  lseek(0, start_, SEEK_SET);
  return run(0);
}

int RepeatedInput::supply_from_stream(const std::function<int(int)>& run) {
  Pipe input;
  Pipe stop;
  fcntl(input.writer.get(), F_SETFL, O_NONBLOCK);
  std::thread feeder = thread_without_signals(
      [&, writer = std::make_shared<FileDescriptor>(std::move(input.writer))] {
        feed(*writer, stop.reader);
        *writer = FileDescriptor();
      });
  const absl::Cleanup join = [&] {
    stop.writer = FileDescriptor();
    feeder.join();
  };
  return run(input.reader.get());
}

// Each run gets the record from its start, and extends the record when it wants more.
void RepeatedInput::feed(const FileDescriptor& program, const FileDescriptor& stop) {
  const int record = fileno(record_.get());
  std::vector<char> piece(64 << 10);
  for (off_t sent = 0; wait_until_ready(program.get(), POLLOUT, stop);) {
    ssize_t size = pread(record, piece.data(), piece.size(), sent);
    if (size == 0) {
      if (!wait_until_ready(0, POLLIN, stop)) return;
      size = read(0, piece.data(), piece.size());
      if (size > 0 && !write_all(record, {piece.data(), static_cast<size_t>(size)})) return;
    }
    if (size <= 0) return;
    sent += std::max<ssize_t>(write(program.get(), piece.data(), size), 0);
  }
}

}  // namespace padlens
