// The definitions that the runtime's own hide. All are looked up at once, before the program's code
// runs: a later dlsym would clear a pending dlerror(), and wait for the loader's lock.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "ways_out.h"

// An allocator and what it calls come first, as a dlsym that fails calls malloc.
// clang-format off
#define PADLENS_REAL_FUNCTIONS(X)                                                                \
  X(mmap) X(mmap64) X(munmap) X(mprotect) X(sbrk) X(brk) X(syscall) X(prctl) X(memcmp)           \
  X(malloc) X(calloc) X(realloc) X(aligned_alloc) X(memalign) X(posix_memalign)                  \
  X(malloc_usable_size) X(fwrite) X(fwrite_unlocked) X(dlclose) X(execve) X(execvpe) X(fexecve)  \
  X(execveat) X(execv) X(execvp) X(posix_spawn) X(posix_spawnp) X(system) X(popen) X(mremap)     \
  X(setrlimit) X(setrlimit64) X(msync) X(shmat) X(shmdt) X(_exit) X(putc) X(fputc)             \
  X(putc_unlocked) X(fputc_unlocked) X(fflush) X(fclose) X(__overflow) X(_dl_find_object)
// clang-format on

namespace padlens::runtime {

#define PADLENS_ENUMERATOR(name, ...) name,
enum class Real : uint8_t {
  PADLENS_REAL_FUNCTIONS(PADLENS_ENUMERATOR) PADLENS_SYSTEM_SINKS(PADLENS_ENUMERATOR) kCount
};
#undef PADLENS_ENUMERATOR

extern std::array<void*, static_cast<size_t>(Real::kCount)> real_functions;
void find_real_functions();

// The loader may call one of ours before it runs our constructor.
inline void* real_function(Real which) {
  void* const& function = real_functions[static_cast<size_t>(which)];
  if (function == nullptr) [[unlikely]]
    find_real_functions();
  return function;
}

#define REAL(name) \
  reinterpret_cast<decltype(&(name))>(padlens::runtime::real_function(padlens::runtime::Real::name))

// Whether `test` is true of the program or of a loaded library.
template <typename Test>
bool any_module(Test test) {
  const auto visit = [](dl_phdr_info* module, size_t /*size*/, void* argument) {
    return (*static_cast<Test*>(argument))(*module) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &test) != 0;
}
bool holds(const dl_phdr_info& module, const void* address);
bool is_in_a_module(uintptr_t address);
bool is_same_module(const void* first, const void* second);

// The first definition of `name` in a module other than ours, or null. Unlike dlsym, this finds one
// in a library that was opened with RTLD_LOCAL, and it is safe at any time.
void* find_export(const char* name);
// Takes one of our own definitions out of the loader's sight.
void withdraw_export(const char* name);

}  // namespace padlens::runtime
