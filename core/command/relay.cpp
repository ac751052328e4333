#include "command/relay.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include "command/grammar.h"
#include "support/error.h"
#include "support/installation.h"
#include "support/scratch_folder.h"

namespace padlens {
namespace {

// It holds the three fields of the hint, and then the words.
constexpr const char* kCommandVariable = "PADLENS_RELAYED_WORDS";
constexpr std::string_view kSeparator = "\x1f";
constexpr int kOutputDescriptor = 20;
constexpr int kRemarksDescriptor = 21;
// This gets the digit of the exit status, followed by the message if the command failed.
constexpr int kOutcomeDescriptor = 22;

std::string encode(const RelayedCommand& command) {
  const auto number = [](std::optional<uint64_t> value) {
    return value ? std::to_string(*value) : "";
  };
  std::vector<std::string> fields = {number(command.hint.thread_id), number(command.hint.pc),
                                     command.hint.local};
  fields.append_range(command.words);
  return absl::StrJoin(fields, std::string(kSeparator));
}

RelayedCommand decode(const std::string& text) {
  const std::vector<std::string> fields = absl::StrSplit(text, kSeparator.front());
  if (fields.size() < 3) fail("{} is not as the shell program sets it.", kCommandVariable);
  return {.words = {fields.begin() + 3, fields.end()},
          .hint = {parse_number(fields[0]), parse_number(fields[1]), fields[2]}};
}

// LLDB pastes its arguments into commands, so a path with special characters goes by a link.
std::string plain_path(const std::string& path, const std::filesystem::path& link,
                       std::string_view special = "\"'`\\$\n") {
  std::string full = std::filesystem::absolute(path);
  if (full.find_first_of(special) == std::string::npos) return full;
  std::filesystem::create_symlink(full, link);
  return link;
}

std::vector<std::string> command_line(const std::string& debugger, const RelayedCommand& command,
                                      const std::filesystem::path& scratch) {
  std::vector<std::string> line = debugger_command(debugger);
  const std::string sysroot =
      command.sysroot.empty() ? ""
                              : plain_path(command.sysroot, scratch / "sysroot", "\"'`\\$\n \t");
  if (debugger == "lldb") {
    line.insert(line.end(),
                {"--no-lldbinit", "--batch", "-O", "settings set target.preload-symbols false",
                 "-o", fmt::format("{} {}", kLldbCommand, kRelayedLine)});
    if (!sysroot.empty())
      line.insert(line.end(), {"-O", "platform select remote-linux --sysroot " + sysroot});
  } else {
    line.insert(line.end(), {"-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex",
                             fmt::format("layout {}", kRelayedLine)});
    if (!sysroot.empty()) line.insert(line.end(), {"-iex", "set sysroot " + sysroot});
  }
  if (command.pid) line.insert(line.end(), {"-p", std::to_string(*command.pid)});
  if (!command.core.empty())
    line.insert(line.end(), {"--core", plain_path(command.core, scratch / "core")});
  line.push_back(plain_path(command.program, scratch / "program"));
  return line;
}

// Selects the innermost frame that `is_wanted` accepts, and returns false if there is none.
bool select_first(Host& host, const std::function<bool()>& is_wanted) {
  // Past this depth, a debugger takes minutes to unwind.
  constexpr uint64_t kDeepest = 10'000;
  for (uint64_t depth = 0; depth < kDeepest && host.select_frame(depth); ++depth) {
    if (is_wanted()) return true;
  }
  return false;
}

void select_frame(const Request& request, const FrameHint& hint, Host& host, Program& program) {
  if (hint.thread_id && !host.select_thread(*hint.thread_id) && request.options[option::kThread])
    fail("{} knows no thread with the id {}.", host.name(), *hint.thread_id);
  if (const std::optional<uint64_t> depth = request.options[option::kFrame]) {
    if (!host.select_frame(*depth))
      fail("the {} has no frame {}.", request.options[option::kPid] ? "process" : "core dump",
           *depth);
    return;
  }
  const auto fits_hint = [&] {
    // A debugger may be one off, as it need not tell a return address from an interrupted one.
    const bool is_near = !hint.pc || host.pc().value_or(0) + 1 - *hint.pc <= 2;
    return is_near && (hint.local.empty() || host.has_local(hint.local));
  };
  // After abort() or a failed assert, the innermost frames are libc's.
  const auto is_own_code = [&] {
    const Module* module = program.module_at(host.pc().value_or(0));
    return module != nullptr && !module->is_runtime() && module->has_types();
  };
  const bool has_hint = hint.pc || !hint.local.empty();
  if (!(has_hint && select_first(host, fits_hint)) && !select_first(host, is_own_code))
    host.select_frame(0);
}

}  // namespace

std::vector<std::string> debugger_command(const std::string& name) {
  const std::vector<std::string> found = find_debuggers(name);
  if (found.empty()) {
    fail("{0} was not found. Install it (apt install {0}), or name it in {1}.", name,
         name == "lldb" ? "PADLENS_LLDB" : "PADLENS_GDB");
  }
  return command_with_extension(name, found.front());
}

Status relay_to_debugger(const RelayedCommand& command, Console& console) {
  std::string debugger = command.debugger;
  if (debugger.empty())
    debugger =
        std::filesystem::exists(plugin_path()) && !find_debuggers("lldb").empty() ? "lldb" : "gdb";
  const ScratchFolder folder;
  const auto create = [&](const char* name) {
    const FileDescriptor file(
        open((folder.path() / name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    // Above the numbers that the debugger gets, so that handing one over cannot replace another.
    return FileDescriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, kOutcomeDescriptor + 1));
  };
  const auto content_of = [&](const char* name) { return read_file(folder.path() / name); };
  const FileDescriptor log = create("log");
  const FileDescriptor outcome_file = create("outcome");
  // These two stand in for the descriptors of a console that has none.
  const FileDescriptor output_file = create("output");
  const FileDescriptor remarks_file = create("remarks");
  const auto [output, remarks] = console.descriptors();
  const int ending = wait_for(start_process(
      {.command = command_line(debugger, command, folder.path()),
       .environment = {{kCommandVariable, encode(command)}},
       .descriptors = {{kOutputDescriptor, output >= 0 ? output : output_file.get()},
                       {kRemarksDescriptor, remarks >= 0 ? remarks : remarks_file.get()},
                       {kOutcomeDescriptor, outcome_file.get()},
                       {0, log.get()},
                       {1, log.get()},
                       {2, log.get()}}}));
  const std::string outcome = content_of("outcome");
  if (outcome.size() > 1) fail("{}", outcome.substr(1));
  if (outcome.empty() && WIFSIGNALED(ending))
    fail("{} crashed while it read the program or the expression. Try --debugger {}.", debugger,
         debugger == "gdb" ? "lldb" : "gdb");
  if (outcome.empty()) {
    const std::string said = content_of("log");
    constexpr size_t kShown = 600;
    const std::string process =
        command.pid ? fmt::format("process {}", *command.pid) : command.core;
    fail("{} could not open {}{}. Its last words:\n{}", debugger,
         process.empty() ? "" : process + " with ", command.program,
         trimmed(said.substr(said.size() - std::min(said.size(), kShown))));
  }
  console.print(content_of("output"));
  for (const auto line : absl::StrSplit(content_of("remarks"), '\n', absl::SkipEmpty()))
    console.warn(std::string(line.substr(line.find(' ') + 1)));
  return static_cast<Status>(outcome.front() - '0');
}

bool was_started_by_relay() { return std::getenv(kCommandVariable) != nullptr; }

Status answer_relay(Session& session, Host& host) {
  StreamConsole console(kOutputDescriptor, kRemarksDescriptor);
  Status status = Status::kError;
  std::string message;
  try {
    const RelayedCommand command = decode(std::getenv(kCommandVariable));
    Request request = parse_request(command.words, Interface::kShell);
    take_program(request);
    if (const auto pid = request.options[option::kPid];
        request.names_process() && !host.process().is_readable()) {
      if (pid) fail("{} could not attach to process {}.", host.name(), *pid);
      fail("{} could not load the core dump {}.", host.name(), request.options[option::kCore]);
    }
    if (request.names_process()) select_frame(request, command.hint, host, *session.program(host));
    status = session.run(request, host, console);
  } catch (...) {
    message = describe_current_exception();
  }
  write_all(kOutcomeDescriptor, fmt::format("{}{}", static_cast<int>(status), message));
  // A debugger must let go of a process in good order. With a core, its tidying up is only a delay.
  if (const ProcessInfo::State state = host.process().state;
      state == ProcessInfo::State::kCore || state == ProcessInfo::State::kNone)
    _exit(0);
  return status;
}

}  // namespace padlens
