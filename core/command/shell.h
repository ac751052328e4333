// A command as the shell program and Python give it: on files, on a core or on a process.
#pragma once

#include "command/session.h"

namespace padlens {

// The first word must be a verb. A debugger is started only if it was asked for, or is needed.
Status run_shell_command(const std::vector<std::string>& words, Session& session, Console& console);

}  // namespace padlens
