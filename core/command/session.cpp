#include "command/session.h"

#include <absl/cleanup/cleanup.h>

#include "command/destination.h"
#include "command/grammar.h"
#include "command/relay.h"
#include "support/error.h"
#include "target/snapshot.h"

namespace padlens {

std::shared_ptr<Program> Session::program(Host& host) {
  if (Snapshot* snapshot = host.snapshot()) return program_ = snapshot->program();
  const std::vector<ModuleImage> images = host.modules();
  // A command from the shell follows the shell's rule, also where a debugger answers it.
  const bool may_download = was_started_by_relay() || host.allows_debuginfod();
  if (!program_ || program_->may_download() != may_download || !program_->update(images)) {
    program_ = std::make_shared<Program>(Program::Settings{
        .many_lookups = commands_ == Commands::kMany, .may_download = may_download});
    program_->update(images);
  }
  return program_;
}

Status Session::run(const Request& request, Host& host, Console& console) {
  if (request.options[option::kHelp]) {
    const Interface interface = request.is_from_shell ? Interface::kShell : Interface::kDebugger;
    console.print(request.names_verb ? verb_help(*request.verb, interface)
                                     : general_help(interface));
    return Status::kDone;
  }
  Context context(state_, program(host), host, console, request);
  check_destination(context);
  const absl::Cleanup tidy = [&] { console.end_progress(); };
  const Answer answer = request.verb->run(context);
  context.release_process();
  console.end_progress();
  deliver(context, answer);
  for (const std::string& note : context.frame_notes) console.note(note);
  for (const std::string& warning : context.warnings()) console.warn(warning);
  return answer.status;
}

Status Session::run_line(std::string_view line, Host& host, Console& console) {
  if (trimmed(line) == kRelayedLine && was_started_by_relay()) return answer_relay(*this, host);
  return run(parse_request(split_line(line), Interface::kDebugger), host, console);
}

std::string describe_current_exception() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "there is not enough memory for that.";
  } catch (const std::exception& error) {
    return printable_lines(error.what());
  } catch (...) {
    return "an unknown failure.";
  }
}

}  // namespace padlens
