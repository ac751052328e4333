#include "debugger.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "support/error.h"
#include "support/installation.h"
#include "support/process.h"
#include "support/scratch_folder.h"
#include "target/core_file.h"

namespace padlens {
namespace {

std::vector<std::string> debugger_command(const std::string& name) {
  const std::vector<std::string> found = find_debuggers(name);
  if (found.empty()) {
    fail("{0} was not found. Install it (apt install {1}), or name it in {2}.", name,
         name == "lldb" ? "lldb-19" : "gdb", name == "lldb" ? "PADLENS_LLDB" : "PADLENS_GDB");
  }
  return command_with_extension(name, found.front());
}

}  // namespace

void become_debugger(const std::string& name, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = debugger_command(name);
  command.insert(command.end(), arguments.begin(), arguments.end());
  become(command);
}

Status run_on_core(const std::string& path, const Options& options,
                   const std::vector<std::string>& words) {
  namespace fs = std::filesystem;
  const std::string& core = options.core;
  open_input(path);
  const FileDescriptor core_file = open_input(core);
  std::string name = options.debugger;
  if (name.empty())
    name = fs::exists(plugin_path()) && !find_debuggers("lldb").empty() ? "lldb" : "gdb";

  // LLDB pastes its arguments into commands, so it gets links with plain names.
  const ScratchFolder folder;
  const auto plain = [&](const std::string& file, const char* link) {
    std::string full = fs::absolute(file);
    if (full.find_first_of("\"'`\\$\n") == std::string::npos) return full;
    fs::create_symlink(full, folder.path() / link);
    return (folder.path() / link).string();
  };
  const std::string program = plain(path, "program");
  const std::string line =
      fmt::format("{} {}", name == "lldb" ? kLldbCommand : "layout", relay::kLine);
  std::vector<std::string> command = debugger_command(name);
  if (name == "lldb") {
    command.insert(command.end(),
                   {"--no-lldbinit", "--batch", "-O", "settings set target.preload-symbols false",
                    "-o", line, "--core", plain(core, "core"), program});
  } else {
    command.insert(command.end(), {"-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex",
                                   line, program, "--core", plain(core, "core")});
  }
  const auto create = [&](const char* file) {
    return FileDescriptor(open((folder.path() / file).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  };
  const FileDescriptor log = create("log");
  const FileDescriptor status = create("status");
  wait_for(start_process(
      {.command = command,
       .environment = {{relay::kVariable,
                        fmt::format("{}", fmt::join(words, std::string(1, relay::kSeparator)))}},
       .descriptors = {{relay::kOutput, 1},
                       {relay::kErrors, 2},
                       {relay::kStatus, status.get()},
                       {0, log.get()},
                       {1, log.get()},
                       {2, log.get()}}}));
  if (const auto code = parse_number(read_file(folder.path() / "status")))
    return static_cast<Status>(*code);
  if (read_core_segments(core_file).empty())
    fail("{} is not an ELF core dump, or its headers are damaged.", core);
  const std::string said = read_file(folder.path() / "log");
  constexpr size_t kShown = 600;
  fail("{} could not open {} with {}. Its last words:\n{}", name, core, path,
       trimmed(said.substr(said.size() - std::min(said.size(), kShown))));
}

}  // namespace padlens
