#include "target/linux/process_stop.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <array>
#include <cstring>
#include <fstream>
#include <set>

#include "support/error.h"
#include "support/process.h"
#include "target/linux/proc_files.h"

namespace padlens {
namespace {

// A thread that is in an uninterruptible call, as on a dead NFS mount, does not stop until that
// ends.
constexpr std::chrono::seconds kStopPatience(2);

bool has_ended(uint64_t thread) {
  const std::string state = status_field(thread, "State");
  return state.empty() || state[0] == 'Z' || state[0] == 'X';
}

// This request succeeds only on a thread that is stopped.
bool read_stop_reason(uint64_t thread, siginfo_t& reason) {
  return ptrace(PTRACE_GETSIGINFO, static_cast<pid_t>(thread), nullptr, &reason) == 0;
}

void detach(uint64_t thread) {
  // A thread that was stopped on its way to take a signal must still get that signal.
  siginfo_t reason{};
  const bool has_signal =
      read_stop_reason(thread, reason) && reason.si_code >> 8 != PTRACE_EVENT_STOP;
  ptrace(PTRACE_DETACH, static_cast<pid_t>(thread), nullptr,
         static_cast<long>(has_signal ? reason.si_signo : 0));
}

bool may_trace_any_process() {
  constexpr unsigned kPtraceCapability = 19;
  return (std::strtoull(status_field(getpid(), "CapEff").c_str(), nullptr, 16) >>
              kPtraceCapability &
          1) != 0;
}

std::string why_refused(uint64_t pid) {
  if (status_field(pid, "Tgid") == std::to_string(getpid())) return "it is this process itself";
  if (const std::string tracer = status_field(pid, "TracerPid"); !is_one_of(tracer, "", "0"))
    return fmt::format(
        "process {} is already tracing it (TracerPid in /proc/{}/status), and there can be only "
        "one. Use `layout` in that debugger, or detach it",
        tracer, pid);
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (scope >= 3)
    return "kernel.yama.ptrace_scope is 3, which forbids all attaching until the next boot. Use a "
           "core dump";
  if (!may_trace_any_process()) {
    if (std::strtoull(status_field(pid, "Uid").c_str(), nullptr, 10) != getuid())
      return "it belongs to another user, and attaching to that needs CAP_SYS_PTRACE. Use sudo, or "
             "run as that user";
    struct stat owner{};
    if (stat(fmt::format("/proc/{}/mem", pid).c_str(), &owner) == 0 && owner.st_uid != getuid())
      return "it is not dumpable (PR_SET_DUMPABLE, or fs.suid_dumpable after a change of user), so "
             "attaching needs CAP_SYS_PTRACE. Use sudo";
    if (scope != 0)
      return fmt::format(
          "kernel.yama.ptrace_scope is {}. Use sudo, or run: sudo sysctl "
          "kernel.yama.ptrace_scope=0",
          scope);
    return "attaching to it needs CAP_SYS_PTRACE, as it has capabilities that padlens lacks or is "
           "not dumpable, or else seccomp or a security module forbids ptrace. Use sudo, or give "
           "the container --cap-add=SYS_PTRACE";
  }
  return "a seccomp filter or a security module, such as SELinux's deny_ptrace, forbids ptrace; or "
         "it is a kernel thread";
}

}  // namespace

void fail_to_attach(uint64_t pid, int error_number) {
  if (threads_of_process(pid).empty()) fail("there is no process {}, or it has ended.", pid);
  const bool is_refusal = error_number == EPERM || error_number == EACCES;
  fail("cannot attach to process {}: {}.", pid,
       is_refusal ? why_refused(pid) : std::strerror(error_number));
}

std::vector<uint64_t> threads_of_process(uint64_t pid) {
  std::vector<uint64_t> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), error), end;
       !error && task != end; task.increment(error)) {
    const uint64_t id = std::strtoull(task->path().filename().c_str(), nullptr, 10);
    if (!has_ended(id)) ids.push_back(id);
  }
  return ids;
}

ProcessStop::ProcessStop(uint64_t pid, const Architecture* architecture, ByteOrder order)
    : pid_(pid), architecture_(architecture), order_(order) {
  // Ctrl-Z would suspend us with the process still stopped, so it has to wait.
  sigset_t suspensions;
  sigemptyset(&suspensions);
  for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU}) sigaddset(&suspensions, number);
  pthread_sigmask(SIG_BLOCK, &suspensions, &old_mask_);

  const auto stopped = std::make_shared<std::promise<void>>();
  tracer_ = thread_without_signals([this, stopped] {
    try {
      seize_threads();
      stopped->set_value();
      may_go_on_.get_future().wait();
    } catch (...) {
      stopped->set_exception(std::current_exception());
    }
    for (const ThreadState& thread : threads_) detach(thread.id);
  });
  try {
    stopped->get_future().get();
  } catch (...) {
    tracer_.join();
    pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
    throw;
  }
}

ProcessStop::~ProcessStop() {
  may_go_on_.set_value();
  tracer_.join();
  pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

// A thread that still runs may start another, so the list is read again until it has nothing new.
void ProcessStop::seize_threads() {
  const auto deadline = std::chrono::steady_clock::now() + kStopPatience;
  std::set<uint64_t> seen;
  for (size_t known = SIZE_MAX; known != seen.size();) {
    known = seen.size();
    const size_t first_new = threads_.size();
    for (const uint64_t id : threads_of_process(pid_)) {
      if (!seen.insert(id).second) continue;
      if (ptrace(PTRACE_SEIZE, static_cast<pid_t>(id), nullptr, nullptr) != 0) {
        const int error_number = errno;
        if (has_ended(id)) continue;
        fail_to_attach(id, error_number);
      }
      threads_.push_back({.id = id});
      ptrace(PTRACE_INTERRUPT, static_cast<pid_t>(id), nullptr, nullptr);
    }
    for (ThreadState& thread : std::span(threads_).subspan(first_new)) {
      siginfo_t reason{};
      while (!read_stop_reason(thread.id, reason) && !has_ended(thread.id) &&
             std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      if (architecture_ != nullptr) read_registers(thread);
    }
  }
  if (threads_.empty()) fail_to_attach(pid_, ESRCH);
}

void ProcessStop::read_registers(ThreadState& thread) const {
  // A multiple of the size of any set's entries, as the kernel demands, and above any set's size.
  std::array<uint8_t, 1024> buffer{};
  const auto read_set = [&](uint32_t set) {
    iovec room{buffer.data(), buffer.size()};
    const bool is_read =
        ptrace(PTRACE_GETREGSET, static_cast<pid_t>(thread.id), static_cast<long>(set), &room) == 0;
    return ByteView(buffer).first(is_read ? room.iov_len : 0);
  };
  thread.frame = architecture_->frame_from(read_set(NT_PRSTATUS), order_);
  if (!thread.frame) return;
  for (const ExtraRegisters& extra : architecture_->extra_registers)
    architecture_->add_extra_registers(extra.set, read_set(extra.set), order_, *thread.frame);
}

}  // namespace padlens
