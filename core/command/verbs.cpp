#include "command/verbs.h"

#include <fmt/format.h>

#include "verbs/abi/abi.h"
#include "verbs/census/census.h"
#include "verbs/diff/diff.h"
#include "verbs/doctor/doctor.h"
#include "verbs/leaks/leaks.h"
#include "verbs/reorder/reorder.h"
#include "verbs/scan/scan.h"
#include "verbs/show/show.h"
#include "verbs/why/why.h"

namespace padlens {
namespace {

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
  padlens show ./server --pid 4242 config
  padlens scan ./server --reorderable
  padlens leaks -- ./server --port 8080

Exit status: 0 done, 1 something was found, 2 error.
)";

std::string options_help(const Verb& verb, Interface interface) {
  std::string text;
  for (const AnyOption& option : options_of(verb, interface)) {
    const OptionSpec& spec = spec_of(option);
    text += fmt::format("  {:<24} {}\n", fmt::format("{} {}", spec.name, spec.value), spec.help);
  }
  return text;
}

}  // namespace

std::span<const Verb> verbs() {
  static const std::array kVerbs = {show_verb(),  why_verb(),    reorder_verb(),
                                    abi_verb(),   scan_verb(),   diff_verb(),
                                    leaks_verb(), census_verb(), doctor_verb()};
  return kVerbs;
}

std::vector<std::string> verb_names() {
  std::vector<std::string> names;
  for (const Verb& verb : verbs()) names.emplace_back(verb.name);
  return names;
}

const Verb* find_verb(std::string_view name) {
  const auto verb = std::ranges::find(verbs(), name, &Verb::name);
  return verb != verbs().end() ? &*verb : nullptr;
}

std::vector<AnyOption> options_of(const Verb& verb, Interface interface) {
  using namespace option;
  std::vector<AnyOption> options = verb.options;
  if (verb.reads != Verb::Reads::kNothing)
    options.insert(options.end(), {kCore, kPid, kSysroot, kDebugger});
  if (verb.reads == Verb::Reads::kFrames) options.insert(options.end(), {kThread, kFrame});
  options.insert(options.end(), {kJson, kOutput, kWidth, kAscii, kHelp});
  if (interface == Interface::kDebugger)
    std::erase_if(options, [](const AnyOption& option) { return spec_of(option).is_for_shell; });
  return options;
}

std::vector<std::string> option_names(const Verb& verb, Interface interface) {
  std::vector<std::string> names;
  for (const AnyOption& option : options_of(verb, interface))
    names.emplace_back(spec_of(option).name);
  return names;
}

std::string general_help(Interface interface) {
  const bool in_shell = interface == Interface::kShell;
  std::string text = fmt::format("Usage: {} [OPTIONS] ARGS\n\nVerbs (each has --help):\n",
                                 in_shell ? "padlens VERB" : "layout [VERB]");
  for (const Verb& verb : verbs()) text += fmt::format("  {:<8} {}\n", verb.name, verb.summary);
  if (in_shell) return text + std::string(kShellExamples);
  return fmt::format("{}\nOptions of show, the default verb:\n{}\n{}", text,
                     options_help(verbs().front(), interface), kDebuggerExamples);
}

std::string verb_help(const Verb& verb, Interface interface) {
  const bool in_shell = interface == Interface::kShell;
  return fmt::format("Usage: {} {} [OPTIONS] {}\n\n{}.\n\nOptions:\n{}",
                     in_shell ? "padlens" : "layout", verb.name,
                     in_shell ? verb.shell_operands : verb.operands, verb.summary,
                     options_help(verb, interface));
}

}  // namespace padlens
