#include "new_programs.h"

#include <alloca.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdarg>
#include <string_view>

#include "connection.h"
#include "real_functions.h"
#include "runtime.h"
#include "system_calls.h"

namespace padlens::runtime {
namespace {

// Our path, and our variables as entries of an environment. Only a launcher has the second.
const char* runtime_path = nullptr;
std::array<std::array<char, PATH_MAX + 64>, 2> own_entries;

bool is_launcher() { return own_entries[1][0] != '\0'; }

protocol::NewProgram at_path(const char* path, int folder = AT_FDCWD) {
  return {.path = reinterpret_cast<uint64_t>(path), .folder = folder};
}

protocol::NewProgram on_search_path(const char* name) {
  const char* folders = getenv("PATH");
  return {reinterpret_cast<uint64_t>(name),
          reinterpret_cast<uint64_t>(folders != nullptr ? folders : "/bin:/usr/bin"), AT_FDCWD};
}

// The runtime would take too much of a small address space.
bool has_room(const SystemCalls& system_call) {
  constexpr rlim_t kLeast = 256 << 20;
  rlimit limit{};
  return system_call(SYS_getrlimit, RLIMIT_AS, &limit) == 0 && limit.rlim_cur >= kLeast;
}

// A seccomp filter outlasts exec, and the runtime could not start under it. Nor could the loader
// read it after a change of user or of root, and it would then complain.
bool may_join(protocol::NewProgram program) {
  if (is_launcher()) return !is_in_sandbox();
  const SystemCalls system_call;
  bool is_admitted = false;
  if (!system_call || !has_room(system_call) ||
      system_call(SYS_faccessat, AT_FDCWD, runtime_path, R_OK) != 0 ||
      !ask(protocol::Question::Kind::kNewProgram, is_admitted,
           [&](protocol::Question& question) { question.new_program = program; }))
    note_unwatched_program();
  return is_admitted;
}

// Calls `start` with the environment that the next program should get. It may run after vfork, so
// the copy lies on the stack.
template <typename Start>
int with_environment(protocol::NewProgram program, char* const* given, const Start& start) {
  size_t count = 0;
  bool is_for_another_watch = false;
  for (; given != nullptr && given[count] != nullptr; ++count)
    is_for_another_watch |=
        !is_launcher() && std::string_view(given[count]).starts_with(protocol::kSocketVariable);
  if (runtime_path == nullptr || is_for_another_watch) return start(given);
  const bool hands_on = may_join(program);
  if (!hands_on && !is_launcher()) return start(given);

  auto* entries = static_cast<char**>(alloca((count + own_entries.size() + 2) * sizeof(char*)));
  char** end = entries;
  char** preload_entry = nullptr;
  for (const char* entry : std::span(given, count)) {
    if (std::string_view(entry).starts_with(protocol::kSocketVariable)) continue;
    if (std::string_view(entry).starts_with(kPreload)) preload_entry = end;
    *end++ = const_cast<char*>(entry);
  }
  const char* others = preload_entry != nullptr ? *preload_entry + kPreload.size() : nullptr;
  if (others != nullptr && std::string_view(others).starts_with(runtime_path)) {
    others += std::strlen(runtime_path);
    others = *others == ':' ? others + 1 : nullptr;
  }
  char* preload = static_cast<char*>(alloca(kPreload.size() + std::strlen(runtime_path) + 2 +
                                            (others != nullptr ? std::strlen(others) : 0)));
  if (hands_on || others != nullptr) {
    *(preload_entry != nullptr ? preload_entry : end++) = preload;
  } else if (preload_entry != nullptr) {
    end = std::copy(preload_entry + 1, end, preload_entry);
  }
  preload = stpcpy(preload + kPreload.copy(preload, kPreload.size()), hands_on ? runtime_path : "");
  if (others != nullptr) stpcpy(stpcpy(preload, hands_on ? ":" : ""), others);
  for (auto& entry : own_entries) {
    if (hands_on && entry[0] != '\0') *end++ = entry.data();
  }
  *end = nullptr;
  return start(entries);
}

// libc gives the shell of `system` and `popen` the environment as it is, and another thread may be
// reading that. So this shell is told to become a second one, with our variables and the command.
template <typename Start>
auto with_command(const char* command, const Start& start) {
  // Each quote grows fourfold, and one argument may take 128 KiB.
  constexpr size_t kLongestCommand = 30'000;
  if (command == nullptr || runtime_path == nullptr || is_launcher()) return start(command);
  if (std::strlen(command) > kLongestCommand) note_unwatched_program();
  if (std::strlen(command) > kLongestCommand || !may_join(at_path("/bin/sh")))
    return start(command);
  char* line = static_cast<char*>(REAL(malloc)(
      4 * (std::strlen(command) + std::strlen(runtime_path) + sizeof watcher_socket + 64)));
  if (line == nullptr) return start(command);
  char* end = line;
  const auto append = [&](const char* plain, std::string_view quoted) {
    end = stpcpy(stpcpy(end, plain), "'");
    for (const char letter : quoted) {
      *end++ = letter;
      if (letter == '\'') end = stpcpy(end, "\\''");
    }
    end = stpcpy(end, "'");
  };
  append("LD_PRELOAD=", runtime_path);
  end = stpcpy(stpcpy(end, "\"${LD_PRELOAD+:$LD_PRELOAD}\" "), protocol::kSocketVariable);
  append("=", watcher_socket.sun_path);
  append(" exec /bin/sh -c ", command);
  append(" ", "sh");
  const auto result = start(line);
  free(line);
  return result;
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

void prepare_to_hand_on(const char* awaited) {
  std::snprintf(own_entries[0].data(), own_entries[0].size(), "%s=%s", protocol::kSocketVariable,
                watcher_socket.sun_path);
  if (awaited != nullptr)
    std::snprintf(own_entries[1].data(), own_entries[1].size(), "%s=%s", protocol::kProgramVariable,
                  awaited);
  any_module([](const dl_phdr_info& module) {
    if (holds(module, &own_entries)) runtime_path = module.dlpi_name;
    return runtime_path != nullptr;
  });
}

void note_unwatched_program() {
  if (shared != nullptr) tally(shared->programs_unwatched);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WITH_OWN_ENVIRONMENT(name, Program, place)                                                \
  PADLENS_WRAPPER int wrap_##name(Program program, char* const* words,                            \
                                  char* const* given) noexcept {                                  \
    return with_environment(place, given,                                                         \
                            [&](char* const* made) { return REAL(name)(program, words, made); }); \
  }                                                                                               \
  PADLENS_INTERPOSE(name)
WITH_OWN_ENVIRONMENT(execve, const char*, at_path(program))
WITH_OWN_ENVIRONMENT(execvpe, const char*, on_search_path(program))
WITH_OWN_ENVIRONMENT(fexecve, int, at_path("", program))

PADLENS_WRAPPER int wrap_execveat(int folder, const char* program, char* const* words,
                                  char* const* given, int flags) noexcept {
  return with_environment(at_path(program, folder), given, [&](char* const* made) {
    return REAL(execveat)(folder, program, words, made, flags);
  });
}
PADLENS_INTERPOSE(execveat)

#define WITH_CURRENT_ENVIRONMENT(name, with_own, place_of)                                        \
  PADLENS_WRAPPER int wrap_##name(const char* program, char* const* words) noexcept {             \
    return with_environment(place_of(program), environ, [&](char* const* made) {                  \
      return made == environ ? REAL(name)(program, words) : REAL(with_own)(program, words, made); \
    });                                                                                           \
  }                                                                                               \
  PADLENS_INTERPOSE(name)
WITH_CURRENT_ENVIRONMENT(execv, execve, at_path)
WITH_CURRENT_ENVIRONMENT(execvp, execvpe, on_search_path)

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

#define SPAWNING(name, place_of)                                                     \
  PADLENS_WRAPPER int wrap_##name(                                                   \
      pid_t* child, const char* program, const posix_spawn_file_actions_t* actions,  \
      const posix_spawnattr_t* attributes, char* const* words, char* const* given) { \
    return with_environment(place_of(program), given, [&](char* const* made) {       \
      return REAL(name)(child, program, actions, attributes, words, made);           \
    });                                                                              \
  }                                                                                  \
  PADLENS_INTERPOSE(name)
SPAWNING(posix_spawn, at_path)
SPAWNING(posix_spawnp, on_search_path)

PADLENS_WRAPPER int wrap_system(const char* command) { return with_command(command, REAL(system)); }
PADLENS_INTERPOSE(system)

PADLENS_WRAPPER FILE* wrap_popen(const char* command, const char* mode) {
  return with_command(command, [&](const char* line) { return REAL(popen)(line, mode); });
}
PADLENS_INTERPOSE(popen)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace padlens::runtime
