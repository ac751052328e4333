#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "support/error.h"
#include "support/scratch_folder.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): not every libc declares it.

namespace padlens {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) fail("cannot make a pipe: {}.", std::strerror(errno));
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  reader = FileDescriptor(ends[0]);
  writer = FileDescriptor(ends[1]);
}

BlockedSignals::BlockedSignals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old_);
}

BlockedSignals::~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &old_, nullptr); }

std::thread thread_without_signals(std::function<void()> work) {
  const BlockedSignals blocked;
  return std::thread(std::move(work));
}

pid_t start_process(const Launch& launch) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr && !launch.is_set_apart; ++entry)
    environment.emplace_back(*entry);
  for (const auto& [name, value] : launch.environment) {
    const std::string prefix = name + "=";
    const auto old = std::ranges::find_if(
        environment, [&](const std::string& entry) { return entry.starts_with(prefix); });
    (old != environment.end() ? *old : environment.emplace_back()) = prefix + value;
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [theirs, ours] : launch.descriptors)
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (launch.is_set_apart) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, launch.command.front().c_str(), &actions, &attributes,
                   pointers_to(launch.command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);

  if (error != 0) fail("cannot run {}: {}.", launch.command.front(), std::strerror(error));
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string output_of(const std::vector<std::string>& command) {
  const ScratchFolder folder;
  const std::string path = folder.path() / "output";
  const FileDescriptor output(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const FileDescriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  wait_for(
      start_process({.command = command,
                     .descriptors = {{0, nothing.get()}, {1, output.get()}, {2, output.get()}}}));
  return read_file(path);
}

bool would_crash(const std::function<void()>& work) {
  constexpr int kCrashed = 1;
  constexpr unsigned kPatienceSeconds = 3;
  const pid_t child = fork();
  if (child == 0) {
    for (const int fault : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGTRAP})
      std::signal(fault, [](int) { _exit(kCrashed); });
    // The copy has no other threads, so it may wait for ever on a lock that one of them held.
    std::signal(SIGALRM, [](int) { _exit(0); });
    alarm(kPatienceSeconds);
    try {
      work();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the real run will report it.
    }
    _exit(0);
  }
  const int status = child > 0 ? wait_for(child) : 0;
  return WEXITSTATUS(status) == kCrashed;
}

void become(const std::vector<std::string>& command) {
  execvp(command.front().c_str(), pointers_to(command).data());
  fail("cannot run {}: {}.", command.front(), std::strerror(errno));
}

}  // namespace padlens
