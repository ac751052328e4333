// Start-up, and talking to the watcher.
#include <fcntl.h>
#include <link.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "runtime.h"

namespace padlens::runtime {

protocol::Shared* shared = nullptr;

namespace {

// Straight to the kernel: libc's calls are ours, or points where a thread can be cancelled.
long system_call(long number, long first, const void* second, size_t third, long fourth = 0) {
  long result = 0;
  asm volatile("mov %5, %%r10; xor %%r8d, %%r8d; xor %%r9d, %%r9d; syscall"
               : "=a"(result)
               : "0"(number), "D"(first), "S"(second), "d"(third), "r"(fourth)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return result;
}

// One for each question, so that the program never sees a descriptor of ours.
class Connection {
 public:
  Connection() : fd_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{AF_UNIX, {}};
    std::memcpy(address.sun_path, shared->socket_path.data(), sizeof address.sun_path);
    while (system_call(SYS_connect, fd_, &address, sizeof address) == -EINTR) {
    }
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { system_call(SYS_close, fd_, nullptr, 0); }

  template <typename Out, typename In>
  bool exchange(const Out& out, In& in) const {
    return transfer(SYS_sendto, &out, sizeof out) && transfer(SYS_recvfrom, &in, sizeof in);
  }

 private:
  bool transfer(long call, const void* data, size_t size) const {
    long result = 0;
    while ((result = system_call(call, fd_, data, size, MSG_NOSIGNAL)) == -EINTR) {
    }
    return result == static_cast<long>(size);
  }

  int fd_;
};

bool is_ours(const char* function) {
  Dl_info found{};
  Dl_info self{};
  // A program that takes the function's address has a stub of that name, which leads to ours.
  const ElfW(Sym)* symbol = nullptr;
  dladdr1(dlsym(RTLD_DEFAULT, function), &found,
          reinterpret_cast<void**>(const_cast<ElfW(Sym)**>(&symbol)), RTLD_DL_SYMENT);
  dladdr(static_cast<void*>(&shared), &self);
  return found.dli_fbase == self.dli_fbase || (symbol != nullptr && symbol->st_shndx == SHN_UNDEF);
}

void announce_modules() {
  static unsigned long long announced = 0;
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        *static_cast<unsigned long long*>(out) = info->dlpi_adds;
        return 1;
      },
      &loads);
  if (shared == nullptr || loads == announced) return;
  announced = loads;
  const int saved_errno = errno;
  const protocol::Question question{
      .kind = protocol::Question::Kind::kModulesLoaded,
      .malloc_is_replaced = !is_ours("malloc"),
      .thread = static_cast<uint32_t>(gettid()),
      .shared_address = reinterpret_cast<uint64_t>(shared),
      .named_sink_entry = reinterpret_cast<uint64_t>(&padlens_named_sink_entry)};
  protocol::StubAreas areas{};
  if (const Connection connection; connection.exchange(question, areas)) {
    for (protocol::StubArea& area : areas) {
      void* wanted = __builtin_bit_cast(void*, area.address);
      if (area.size != 0 &&
          mmap(wanted, area.size, PROT_READ | PROT_EXEC,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != wanted)
        area.size = 0;
    }
    char done = 0;
    connection.exchange(areas, done);
  }
  errno = saved_errno;
}

// The program gets the environment that it would have had alone. We are first in LD_PRELOAD.
void restore_environment() {
  unsetenv(protocol::kSharedFileVariable);
  char* preload = getenv("LD_PRELOAD");
  if (const char* others = preload != nullptr ? std::strchr(preload, ':') : nullptr) {
    std::memmove(preload, others + 1, std::strlen(others + 1) + 1);
  } else {
    unsetenv("LD_PRELOAD");
  }
}

__attribute__((constructor)) void start() {
  const char* path = getenv(protocol::kSharedFileVariable);
  if (path == nullptr) return;
  const int saved_errno = errno;
  const int file = open(path, O_RDWR | O_CLOEXEC);
  // The mapping keeps this lock, so the watcher can tell whether a forked child is still running.
  flock(file, LOCK_SH);
  void* memory = mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  restore_environment();
  if (memory != MAP_FAILED) shared = static_cast<protocol::Shared*>(memory);
  announce_modules();
  errno = saved_errno;
}

}  // namespace

bool ask(protocol::Question& question, protocol::Verdict& verdict) {
  question.thread = gettid();
  return Connection().exchange(question, verdict);
}

}  // namespace padlens::runtime

// Every library calls this profiling hook as it starts, if anyone defines it. Wrapping dlopen
// instead would change whose search path it uses.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
PADLENS_EXPORT void __gmon_start__() { padlens::runtime::announce_modules(); }
