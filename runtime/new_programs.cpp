#include "new_programs.h"

#include <alloca.h>

#include <array>
#include <climits>
#include <cstdarg>
#include <string_view>

#include "real_functions.h"
#include "runtime.h"
#include "system_calls.h"

namespace padlens::runtime {
namespace {

// In a launcher: our path, and our two variables as entries of an environment.
const char* runtime_path = nullptr;
std::array<std::array<char, PATH_MAX + 64>, 2> own_entries;

void note_new_program() {
  if (shared != nullptr) tally(shared->programs_started);
}

// Calls `start` with the environment that the next program should get. It may run after vfork, so
// the copy lies on the stack.
template <typename Start>
int with_environment(char* const* given, const Start& start) {
  note_new_program();
  if (runtime_path == nullptr) return start(given);
  size_t count = 0;
  while (given != nullptr && given[count] != nullptr) ++count;
  auto* entries = static_cast<char**>(alloca((count + own_entries.size() + 2) * sizeof(char*)));
  char** end = entries;
  const char* others = nullptr;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view entry = given[i];
    if (entry.starts_with(kPreload)) {
      others = given[i] + kPreload.size();
    } else if (!entry.starts_with(protocol::kSharedFileVariable)) {
      *end++ = given[i];
    }
  }
  if (others != nullptr && std::string_view(others).starts_with(runtime_path)) {
    others += std::strlen(runtime_path);
    others = *others == ':' ? others + 1 : nullptr;
  }
  // A seccomp filter outlasts exec, and the runtime could not start under it.
  const bool hands_on = !is_in_sandbox();
  char* preload = static_cast<char*>(alloca(kPreload.size() + std::strlen(runtime_path) + 2 +
                                            (others != nullptr ? std::strlen(others) : 0)));
  if (hands_on || others != nullptr) *end++ = preload;
  preload = stpcpy(preload + kPreload.copy(preload, kPreload.size()), hands_on ? runtime_path : "");
  if (others != nullptr) stpcpy(stpcpy(preload, hands_on ? ":" : ""), others);
  for (auto& entry : own_entries) {
    if (hands_on) *end++ = entry.data();
  }
  *end = nullptr;
  return start(entries);
}

// Calls `start` with the arguments of execl or its kin, which end with a null pointer, as a vector.
template <typename Start>
int with_arguments(const char* first, va_list& rest, const Start& start) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto* words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) words[i] = va_arg(rest, char*);
  return start(words);
}

}  // namespace

void hand_runtime_on(const char* shared_file, const char* program) {
  std::snprintf(own_entries[0].data(), own_entries[0].size(), "%s=%s",
                protocol::kSharedFileVariable, shared_file);
  std::snprintf(own_entries[1].data(), own_entries[1].size(), "%s=%s", protocol::kProgramVariable,
                program);
  any_module([](const dl_phdr_info& module) {
    if (holds(module, &own_entries)) runtime_path = module.dlpi_name;
    return runtime_path != nullptr;
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WITH_OWN_ENVIRONMENT(name, Program)                                                       \
  PADLENS_WRAPPER int wrap_##name(Program program, char* const* words,                            \
                                  char* const* given) noexcept {                                  \
    return with_environment(given,                                                                \
                            [&](char* const* made) { return REAL(name)(program, words, made); }); \
  }                                                                                               \
  PADLENS_INTERPOSE(name)
WITH_OWN_ENVIRONMENT(execve, const char*)
WITH_OWN_ENVIRONMENT(execvpe, const char*)
WITH_OWN_ENVIRONMENT(fexecve, int)

#define WITH_CURRENT_ENVIRONMENT(name, with_own)                                                  \
  PADLENS_WRAPPER int wrap_##name(const char* program, char* const* words) noexcept {             \
    return with_environment(environ, [&](char* const* made) {                                     \
      return made == environ ? REAL(name)(program, words) : REAL(with_own)(program, words, made); \
    });                                                                                           \
  }                                                                                               \
  PADLENS_INTERPOSE(name)
WITH_CURRENT_ENVIRONMENT(execv, execve)
WITH_CURRENT_ENVIRONMENT(execvp, execvpe)

#define WITH_LISTED_ARGUMENTS(name, call)                                                     \
  PADLENS_WRAPPER int wrap_##name(const char* program, const char* first, ...) noexcept {     \
    va_list rest;                                                                             \
    va_start(rest, first);                                                                    \
    const int result = with_arguments(first, rest, [&](char* const* words) { return call; }); \
    va_end(rest);                                                                             \
    return result;                                                                            \
  }                                                                                           \
  PADLENS_INTERPOSE(name)
WITH_LISTED_ARGUMENTS(execl, wrap_execv(program, words))
WITH_LISTED_ARGUMENTS(execlp, wrap_execvp(program, words))
WITH_LISTED_ARGUMENTS(execle, wrap_execve(program, words, va_arg(rest, char* const*)))

#define SPAWNING(name)                                                               \
  PADLENS_WRAPPER int wrap_##name(                                                   \
      pid_t* child, const char* program, const posix_spawn_file_actions_t* actions,  \
      const posix_spawnattr_t* attributes, char* const* words, char* const* given) { \
    note_new_program();                                                              \
    return REAL(name)(child, program, actions, attributes, words, given);            \
  }                                                                                  \
  PADLENS_INTERPOSE(name)
SPAWNING(posix_spawn)
SPAWNING(posix_spawnp)

PADLENS_WRAPPER int wrap_system(const char* command) {
  note_new_program();
  return REAL(system)(command);
}
PADLENS_INTERPOSE(system)

PADLENS_WRAPPER FILE* wrap_popen(const char* command, const char* mode) {
  note_new_program();
  return REAL(popen)(command, mode);
}
PADLENS_INTERPOSE(popen)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace padlens::runtime
