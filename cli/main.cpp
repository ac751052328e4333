// The shell program.
#ifdef PADLENS_MIMALLOC
#include <mimalloc.h>
#endif

#include "command/relay.h"
#include "command/shell.h"
#include "command/verbs.h"
#include "support/error.h"
#include "support/process.h"
#include "support/text.h"

namespace padlens {
namespace {

#if defined(PADLENS_MIMALLOC) && defined(__ELF__)
// Page faults are a fifth of a scan. This must run before the libraries' constructors, as their
// first allocation maps the memory that a scan then fills.
void use_large_pages() { mi_option_enable(mi_option_large_os_pages); }
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto* kFirstCall = &use_large_pages;
#endif

Status run(const std::vector<std::string>& words, Console& console) {
  if (words.empty()) fail("name a verb.\n\n{}", trimmed(general_help(Interface::kShell)));
  if (words[0] == "--version") {
    console.print("padlens " PADLENS_VERSION "\n");
    return Status::kDone;
  }
  if (words[0] == "help") {
    const Verb* verb = words.size() > 1 ? find_verb(words[1]) : nullptr;
    console.print(verb != nullptr ? verb_help(*verb, Interface::kShell)
                                  : general_help(Interface::kShell));
    return Status::kDone;
  }
  if (words[0] == "lldb" || words[0] == "gdb") {
    std::vector<std::string> command = debugger_command(words[0]);
    command.insert(command.end(), words.begin() + 1, words.end());
    become(command);
  }
  // Never destroyed: freeing every type one by one would only delay the exit.
  static Session& session = *new Session(Session::Commands::kOne);
  return run_shell_command(words, session, console);
}

}  // namespace
}  // namespace padlens

int main(int argc, char** argv) {
  padlens::StreamConsole console(1, 2);
  try {
    return static_cast<int>(padlens::run({argv + 1, argv + argc}, console));
  } catch (...) {
    console.remark("padlens: " + padlens::describe_current_exception() + "\n");
    return static_cast<int>(padlens::Status::kError);
  }
}
