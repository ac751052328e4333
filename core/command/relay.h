// How the shell hands a command to a debugger, when it cannot answer by itself.
//
// It starts the debugger on the core or the process, and has it run `layout --relayed`. The command
// itself goes through the environment, so that no word is quoted or expanded on the way. The
// extension writes the answer to descriptors that the debugger has inherited, apart from all that
// the debugger itself prints.
#pragma once

#include "command/session.h"

namespace padlens {

// The hidden command that does the work of `layout` in LLDB.
constexpr const char* kLldbCommand = "_padlens";
constexpr std::string_view kRelayedLine = "--relayed";

// Debuggers number frames in their own ways, so the one that is meant goes by what is in it.
struct FrameHint {
  std::optional<uint64_t> thread_id;  // The kernel's.
  std::optional<uint64_t> pc;
  std::string local;
};

struct RelayedCommand {
  std::vector<std::string> words;
  std::string debugger;  // "lldb", "gdb", or empty for whichever is installed.
  std::string program;
  std::string core;  // Not compressed.
  std::optional<uint64_t> pid;
  std::string sysroot;
  FrameHint hint;
};

// The debugger, with the arguments that load the extension. Fails if it is not installed.
std::vector<std::string> debugger_command(const std::string& name);
// The shell's side.
Status relay_to_debugger(const RelayedCommand& command, Console& console);

// The debugger's side.
bool was_started_by_relay();
Status answer_relay(Session& session, Host& host);

}  // namespace padlens
