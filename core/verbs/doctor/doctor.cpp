#include "verbs/doctor/doctor.h"

#include <fmt/format.h>

#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"
#include "verbs/context.h"
#include "verbs/doctor/report.h"

namespace padlens {
namespace {

std::string line_with(const std::string& text, std::string_view part) {
  const size_t found = text.find(part);
  if (found == std::string::npos) return "";
  const size_t start = text.rfind('\n', found) + 1;
  return text.substr(start, text.find('\n', found) - start);
}

bool init_file_loads_us(const std::string& name) {
  const char* home = std::getenv("HOME");
  std::error_code ignored;
  const std::string path = fmt::format("{}/.{}init", home != nullptr ? home : "", name);
  return std::filesystem::is_regular_file(path, ignored) &&
         read_file(path).find("padlens") != std::string::npos;
}

InstallationCheck check_debugger(const std::string& name, const std::string& path) {
  const bool is_lldb = name == "lldb";
  std::vector<std::string> command = command_with_extension(name, path);
  if (is_lldb)
    command.insert(command.end(),
                   {"--no-lldbinit", "--batch", "-o", "version", "-o", "layout --help"});
  if (!is_lldb)
    command.insert(command.end(), {"-nx", "-batch", "-ex", "show version", "-ex", "layout --help"});
  const std::string output = output_of(command);
  InstallationCheck check{name, path, line_with(output, is_lldb ? "lldb version" : "GNU gdb"),
                          output.find("Usage: layout") != std::string::npos};
  if (check.works) {
    if (!init_file_loads_us(name))
      check.mend = fmt::format("echo '{}' >> ~/.{}init", load_command(name), name);
    return check;
  }
  if (const std::string advice = line_with(output, "padlens has no module"); !advice.empty()) {
    check.problem = advice.substr(0, advice.find(" In its source folder"));
    check.mend = advice.substr(std::min(advice.size(), advice.find("cmake ")));
  } else if (is_lldb) {
    const bool is_built = std::filesystem::exists(plugin_path());
    check.problem = is_built ? line_with(output, "error") : plugin_path().string() + " is missing.";
    check.mend = is_built ? "apt install lldb    # the plugin needs LLDB 14 or later"
                          : "apt install liblldb-dev, then build and install padlens again";
  } else {
    check.problem = std::filesystem::exists(gdb_script_path())
                        ? "it has no Python, or one older than 3.10."
                        : gdb_script_path().string() + " is missing.";
    check.mend = "apt install gdb python3-dev pybind11-dev, then build and install padlens again";
  }
  return check;
}

InstallationCheck check_python(const std::string& path) {
  constexpr const char* kProbe =
      "import sys, importlib.util as u\n"
      "print('Python', sys.version.split()[0]); print('on path' if u.find_spec('padlens') else "
      "'')\n"
      "sys.path.append(sys.argv[1])\n"
      "try: import padlens; print('module loads')\n"
      "except Exception as error: print('failed:', error)";
  const std::string folder = gdb_script_path().parent_path().parent_path();
  const std::string output = output_of({path, "-c", kProbe, folder});
  InstallationCheck check{"python", path, line_with(output, "Python "),
                          output.find("module loads") != std::string::npos};
  if (check.works && output.find("on path") == std::string::npos)
    check.mend = fmt::format("export PYTHONPATH='{}'", folder);
  if (!check.works) {
    const std::string failure = line_with(output, "failed:");
    check.problem = failure.substr(0, failure.find(" In its source folder"));
    check.mend = path + " -m pip install .    # in padlens's source folder";
  }
  return check;
}

std::vector<InstallationCheck> run_checks() {
  std::vector<InstallationCheck> checks;
  for (const std::string name : {"lldb", "gdb"}) {
    const std::string install = "apt install " + name;
    try {
      const std::vector<std::string> paths = find_debuggers(name);
      for (const std::string& path : paths) checks.push_back(check_debugger(name, path));
      if (paths.empty())
        checks.push_back({.subject = name, .problem = "none is on the PATH.", .mend = install});
    } catch (const Error& error) {
      checks.push_back({.subject = name,
                        .problem = error.what(),
                        .mend = name == "lldb" ? "unset PADLENS_LLDB" : "unset PADLENS_GDB"});
    }
  }
  const std::optional<std::string> python = find_in_path("python3");
  checks.push_back(python ? check_python(*python)
                          : InstallationCheck{.subject = "python",
                                              .problem = "none is on the PATH.",
                                              .mend = "apt install python3"});
  return checks;
}

}  // namespace

Verb doctor_verb() {
  return {.name = "doctor",
          .summary = "What is installed and loads, and how to mend what does not",
          .first_operand = Verb::FirstOperand::kOther,
          .reads = Verb::Reads::kNothing,
          .run = [](Context& context) {
            return context.answer(DoctorReport{.home = home_folder(), .checks = run_checks()});
          }};
}

}  // namespace padlens
