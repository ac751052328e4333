// Where the parts of padlens and the debuggers are on this machine.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace padlens {

// The folder with the plugin, the runtime and the Python package, found from the running code.
std::filesystem::path home_folder();
std::filesystem::path plugin_path();
std::filesystem::path gdb_script_path();

std::optional<std::string> find_in_path(const std::string& name);
// Every "lldb" or "lldb-N" on the PATH, the preferred first. PADLENS_LLDB or PADLENS_GDB is the
// only one if set.
std::vector<std::string> find_debuggers(const std::string& name);
// The line for the debugger's init file.
std::string load_command(const std::string& name);
// The debugger, and the arguments that load the extension before anything else runs.
std::vector<std::string> command_with_extension(const std::string& name, const std::string& path);

}  // namespace padlens
