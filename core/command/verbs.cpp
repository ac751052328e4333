#include "command/verbs.h"

#include <fmt/format.h>

#include "verbs/context.h"

namespace padlens {
namespace {

// clang-format off
constexpr Verb kVerbs[] = {
    {"show", "[EXPR | TYPE | ADDRESS]", "PROGRAM TYPE... | PROGRAM --core CORE EXPR",
     "Every member, value and hole of an object or a type", run_show},
    {"why", "EXPR | TYPE", "PROGRAM TYPE...",
     "How each offset and each hole follows from the alignment rules", run_why},
    {"reorder", "EXPR | TYPE", "PROGRAM TYPE...",
     "The smallest safe member order, as source", run_reorder},
    {"abi", "EXPR | TYPE", "PROGRAM TYPE...",
     "One type on many ABIs, side by side", run_abi},
    {"scan", "", "PROGRAM...",
     "Every record of the program, ranked by waste", run_scan},
    {"diff", "A B", "OLD NEW | PROGRAM --core CORE A B",
     "What differs between two values, or two builds in the shell", run_diff, false},
    {"leaks", "[on | off | report] [-- ARGS]", "-- PROGRAM ARGS",
     "Uninitialised padding that leaves the program", run_leaks, false},
    {"census", "[TYPE]", "PROGRAM --core CORE [TYPE]",
     "The objects in memory by type, and what their padding costs and holds", run_census},
    {"doctor", "", "",
     "What is installed and loads, and how to mend what does not", run_doctor, false},
};
// clang-format on

constexpr std::string_view kDebuggerExamples = R"(Examples:
  layout reply                      a variable, with what its padding holds
  layout p->next                    any expression; a pointer shows its object
  layout struct Reply               a type, which needs no process
  layout                            a line for each record of this frame
  layout --grid reply               the same bytes as a hex dump
  layout -- scan                    a variable that is named like a verb
  layout Reply --offset 0x48        the member at that offset
  layout reorder Reply              the smallest order, as source
)";

constexpr std::string_view kShellExamples =
    R"(  lldb     Start LLDB with `layout` loaded; its arguments are passed on
  gdb      The same for GDB

Examples:
  padlens show ./server Reply 'net::*'
  padlens show ./server --core core 'session->reply'
  padlens scan ./server --reorderable
  padlens leaks -- ./server --port 8080

Exit status: 0 done, 1 something was found, 2 error.
)";

}  // namespace

std::span<const Verb> verbs() { return kVerbs; }

const Verb* find_verb(std::string_view name) {
  const auto* verb = std::ranges::find(kVerbs, name, &Verb::name);
  return verb != std::end(kVerbs) ? verb : nullptr;
}

std::string general_help(bool in_debugger) {
  std::string text = fmt::format("Usage: {} [OPTIONS] ARGS\n\nVerbs (each has --help):\n",
                                 in_debugger ? "layout [VERB]" : "padlens VERB");
  for (const Verb& verb : kVerbs) text += fmt::format("  {:<8} {}\n", verb.name, verb.summary);
  if (!in_debugger) return text + std::string(kShellExamples);
  return fmt::format("{}\nOptions of show, the default verb:\n{}\n{}", text,
                     options_help(kVerbs[0], true), kDebuggerExamples);
}

std::string verb_help(const Verb& verb, bool in_debugger) {
  return fmt::format("Usage: {} {} [OPTIONS] {}\n\n{}.\n\nOptions:\n{}",
                     in_debugger ? "layout" : "padlens", verb.name,
                     in_debugger ? verb.operands : verb.shell_operands, verb.summary,
                     options_help(verb, in_debugger));
}

}  // namespace padlens
