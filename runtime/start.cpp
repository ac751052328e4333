// Starts the runtime, and tells the watcher of each library that the program loads.
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <utility>

#include "allocation_sites.h"
#include "call_paths.h"
#include "connection.h"
#include "heap.h"
#include "mappings.h"
#include "new_programs.h"
#include "real_functions.h"
#include "runtime.h"
#include "sinks.h"
#include "slot_pages.h"
#include "stub_area.h"

// A debugger may keep a breakpoint here.
PADLENS_EXPORT __attribute__((noinline)) void padlens_modules_hooked() { asm volatile("nop; nop"); }

namespace padlens::runtime {

protocol::Shared* shared = nullptr;

namespace {

protocol::ModulesLoaded process_facts;

// The loader counts each module that it adds or removes.
uint64_t loader_count(unsigned long long dl_phdr_info::* counter) {
  uint64_t count = 0;
  any_module([&](const dl_phdr_info& module) {
    count = module.*counter;
    return true;
  });
  return count;
}

// Runs inside the loader, before any code of the new modules, and so on one thread at a time.
void announce_modules() {
  static uint64_t announced = 0;
  const uint64_t loads = loader_count(&dl_phdr_info::dlpi_adds);
  if (shared == nullptr || std::exchange(announced, loads) == loads) return;
  const SystemCalls system_call;
  if (!system_call) return tally(shared->sandboxed);
  const Connection connection(system_call);
  Connection::Messages* messages = connection.messages();
  if (messages == nullptr) return tally(shared->unanswered);
  process_facts.program_break = system_call(SYS_brk, 0);
  // Should the exchange break off, some stubs may be in use, and none must be written over them.
  process_facts.usage.area_bytes = stub_bytes_used.exchange(protocol::kStubAreaSize);
  process_facts.usage.slot_pages = slot_page_count();
  messages->question.kind = protocol::Question::Kind::kModulesLoaded;
  messages->question.modules = process_facts;
  if (const protocol::PageRequest* last = ask_and_serve(system_call, connection))
    stub_bytes_used = last->usage.area_bytes;
  padlens_modules_hooked();
}

// The program gets the environment that it would have had alone. We are first in LD_PRELOAD.
//
// The auxiliary vector must still follow the environment's null pointer, where runtimes such as
// Go's look for it. So each two freed words become an entry of it that means nothing. An odd one is
// left before the environment's new start.
void restore_environment() {
  char** kept = environ;
  char** end = environ;
  for (; *end != nullptr; ++end) {
    if (std::string_view(*end).starts_with(protocol::kSocketVariable)) continue;
    if (std::string_view(*end).starts_with(kPreload)) {
      const char* others = std::strchr(*end, ':');
      if (others == nullptr) continue;
      std::memmove(*end + kPreload.size(), others + 1, std::strlen(others));
    }
    *kept++ = *end;
  }
  if ((end - kept) % 2 != 0) {
    std::copy_backward(environ, kept, kept + 1);
    if (kept++ == environ) *environ = const_cast<char*>("");
    ++environ;
  }
  *kept = nullptr;
  std::fill(kept + 1, end + 1, __builtin_bit_cast(char*, uintptr_t{AT_IGNORE}));
}

bool is_this_program(const char* path) {
  struct stat wanted{};
  struct stat own{};
  return stat(path, &wanted) == 0 &&
         stat(__builtin_bit_cast(const char*, getauxval(AT_EXECFN)), &own) == 0 &&
         wanted.st_dev == own.st_dev && wanted.st_ino == own.st_ino;
}

void join_watcher() {
  uint32_t number = 0;
  const bool is_known =
      ask(protocol::Question::Kind::kJoin, number, [](protocol::Question& /*question*/) {});
  restore_environment();
  if (!is_known) return;
  executable_number = number;
  std::array<char, sizeof watcher_socket.sun_path + 16> path{};
  std::snprintf(path.data(), path.size(), "%s%u", watcher_socket.sun_path, number);
  const SystemCalls system_call;
  const long file = system_call(SYS_openat, AT_FDCWD, path.data(), O_RDWR | O_CLOEXEC);
  // The mapping keeps this lock, so the watcher can tell whether a forked child is still running.
  system_call(SYS_flock, file, LOCK_SH);
  const long memory =
      system_call(SYS_mmap, 0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  system_call(SYS_close, file);
  if (memory < 0) return;
  start_heap(process_facts);
  process_facts.shared_address = memory;
  open_stub_area(process_facts);
  note_start_of_heap(system_call(SYS_brk, 0));
  shared = __builtin_bit_cast(protocol::Shared*, memory);
}

void start() {
  find_real_functions();
  withdraw_unneeded_operators();
  const char* socket = getenv(protocol::kSocketVariable);
  const char* program = getenv(protocol::kProgramVariable);
  if (socket == nullptr) return;
  watcher_socket.sun_family = AF_UNIX;
  std::string_view(socket).copy(watcher_socket.sun_path, sizeof watcher_socket.sun_path - 1);
  const bool is_launcher = program != nullptr && !is_this_program(program);
  prepare_to_hand_on(is_launcher ? program : nullptr);
  if (!is_launcher) join_watcher();
}

// The constructors of the program's libraries run before ours, so whichever comes first starts us.
__attribute__((constructor)) void before_module_starts() {
  static bool has_started = false;
  if (!has_started && environ == nullptr) return;  // libc itself has yet to start.
  const int saved_errno = errno;
  if (!std::exchange(has_started, true)) start();
  announce_modules();
  errno = saved_errno;
}

}  // namespace

// Every library calls this profiling hook as it starts, if anyone defines it. Wrapping dlopen
// instead would change whose search path it uses.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
PADLENS_EXPORT void __gmon_start__() { before_module_starts(); }

PADLENS_WRAPPER int wrap_dlclose(void* library) noexcept {
  const uint64_t unloads = loader_count(&dl_phdr_info::dlpi_subs);
  const int result = REAL(dlclose)(library);
  if (loader_count(&dl_phdr_info::dlpi_subs) != unloads) {
    CallPath::forget_unloaded();
    forget_unloaded_sites();
    forget_library_functions();
    unmap_slots_of_unloaded_modules();
  }
  return result;
}
PADLENS_INTERPOSE(dlclose)

}  // namespace padlens::runtime
