#include "command/shell.h"

#include "command/grammar.h"
#include "command/relay.h"
#include "sources/file_kind.h"
#include "support/error.h"
#include "support/installation.h"
#include "target/file_host.h"
#include "value/variable_path.h"
#include "verbs/program_names.h"

namespace padlens {
namespace {

// Null if only a debugger can read this kind of program or core.
std::unique_ptr<Snapshot> open_snapshot(const std::string& program, const Options& options,
                                        Console& console) {
  try {
    return std::make_unique<Snapshot>(SnapshotOptions{.program = program,
                                                      .core = options[option::kCore],
                                                      .pid = options[option::kPid],
                                                      .sysroot = options[option::kSysroot],
                                                      .thread = options[option::kThread],
                                                      .frame = options[option::kFrame]},
                                      console);
  } catch (const NeedsDebugger&) {
    if (!options[option::kPid]) open_input(options[option::kCore]);
    return nullptr;
  }
}

// Leads the debugger to the frame that we would have used ourselves.
FrameHint hint_for(const Request& request, Snapshot& snapshot, Console& console) {
  std::optional<Scope> scope = snapshot.selected();
  if (!scope) return {};
  FrameHint hint;
  const std::optional<VariablePath> path =
      request.operands.empty() ? std::nullopt : parse_variable_path(request.operands.front());
  if (path && path->root == VariablePath::Root::kVariable && !snapshot.was_frame_chosen()) {
    if (const std::optional<Scope> other = other_scope_of(
            snapshot, path->name, path->steps.empty() ? NameUse::kAlone : NameUse::kInPath)) {
      console.note(describe_other_scope(snapshot, *other, path->name));
      scope = other;
      hint.local = snapshot.locals_of(*other, path->name).empty() ? "this" : path->name;
    }
  }
  hint.thread_id = snapshot.thread_of(*scope).kernel_id;
  // A process will have moved on by the time that the debugger stops it.
  if (!request.options[option::kPid]) hint.pc = snapshot.frame_of(*scope).pc;
  return hint;
}

Status run_on_process(const std::vector<std::string>& words, const Request& request,
                      const std::string& program, Session& session, Console& console) {
  const Options& options = request.options;
  const std::unique_ptr<Snapshot> snapshot = open_snapshot(program, options, console);
  std::string reason;
  if (snapshot && options[option::kDebugger].empty() && options[option::kTypesFrom] != "lldb") {
    try {
      return session.run(request, *snapshot, console);
    } catch (const NeedsDebugger& need) {
      reason = need.what();
    }
  }
  RelayedCommand command{.words = words,
                         .debugger = options[option::kDebugger],
                         .program = program,
                         .core = options[option::kCore],
                         .pid = options[option::kPid],
                         .sysroot = options[option::kSysroot],
                         .hint = {.thread_id = options[option::kThread]}};
  if (snapshot) {
    command.hint = hint_for(request, *snapshot, console);
    command.core = snapshot->process().core_path;
    snapshot->source()->resume();
  }
  if (!reason.empty() && find_debuggers("lldb").empty() && find_debuggers("gdb").empty())
    fail("{} Neither lldb nor gdb was found.", reason);
  return relay_to_debugger(command, console);
}

}  // namespace

Status run_shell_command(const std::vector<std::string>& words, Session& session,
                         Console& console) {
  Request request = parse_request(words, Interface::kShell);
  if (!request.names_verb && !request.options[option::kHelp]) {
    std::vector<std::string> names = verb_names();
    names.insert(names.end(), {"lldb", "gdb"});
    fail("'{}' is not a verb.{} See padlens --help.", words.at(0),
         did_you_mean(words.at(0), names));
  }
  const std::optional<std::string> program = take_program(request);
  if (program && request.names_process())
    return run_on_process(words, request, *program, session, console);
  if (program && (request.options[option::kTypesFrom] == "lldb" ||
                  kind_of_file(*program) == FileKind::kMachOOrPe))
    return relay_to_debugger({.words = words, .debugger = "lldb", .program = *program}, console);
  FileHost host(program ? std::vector{*program} : std::vector<std::string>());
  return session.run(request, host, console);
}

}  // namespace padlens
