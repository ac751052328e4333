#ifdef PADLENS_MIMALLOC
#include <mimalloc.h>
#endif

#include "command/verbs.h"
#include "debugger.h"
#include "support/error.h"
#include "support/text.h"
#include "target/file_host.h"

namespace padlens {
namespace {

Status run(const std::vector<std::string>& words, Console& console) {
  if (words.empty() || words[0] == "help" || words[0] == "--version") {
    const Verb* verb = words.size() > 1 ? find_verb(words[1]) : nullptr;
    if (words.empty()) fail("name a verb.\n\n{}", trimmed(general_help(false)));
    console.print(words[0] != "help" ? "padlens " PADLENS_VERSION "\n"
                  : verb != nullptr  ? verb_help(*verb, false)
                                     : general_help(false));
    return Status::kDone;
  }
  if (words[0] == "lldb" || words[0] == "gdb")
    become_debugger(words[0], {words.begin() + 1, words.end()});

  Request request = parse_request(words, false);
  if (!request.names_verb && !request.options.help) {
    std::vector<std::string> names = {"lldb", "gdb"};
    for (const Verb& verb : verbs()) names.emplace_back(verb.name);
    fail("'{}' is not a verb.{} See padlens --help.", words[0], did_you_mean(words[0], names));
  }
  const std::vector<std::string> programs = take_program(request);
  if (!programs.empty() && !request.options.core.empty())
    return run_on_core(programs.front(), request.options, words);

  FileHost host(programs);
  // Never destroyed: freeing every type one by one would only delay the exit.
  static Session& session = *new Session(false);
  return session.run(request, host, console);
}

}  // namespace
}  // namespace padlens

int main(int argc, char** argv) {
#ifdef PADLENS_MIMALLOC
  // Page faults are a fifth of a large scan.
  mi_option_enable(mi_option_large_os_pages);
#endif
  padlens::StreamConsole console(1, 2);
  try {
    return static_cast<int>(padlens::run({argv + 1, argv + argc}, console));
  } catch (...) {
    console.remark("padlens: " + padlens::describe_current_exception() + "\n");
    return static_cast<int>(padlens::Status::kError);
  }
}
