// The two jobs for which the shell program starts a debugger.
#pragma once

#include "command/request.h"
#include "command/session.h"

namespace padlens {

// `padlens lldb ARGS` and `padlens gdb ARGS`.
[[noreturn]] void become_debugger(const std::string& name,
                                  const std::vector<std::string>& arguments);
// Has a debugger load the core and run `words`.
Status run_on_core(const std::string& path, const Options& options,
                   const std::vector<std::string>& words);

}  // namespace padlens
