#include "command/session.h"

#include <absl/cleanup/cleanup.h>

#include "command/destination.h"
#include "command/grammar.h"
#include "command/relay.h"
#include "support/error.h"
#include "target/snapshot.h"
#include "verbs/lookup.h"

namespace padlens {
namespace {

// `show` is the default, so a mistyped verb is first taken for the start of an expression.
void refuse_mistyped_verb(const std::vector<std::string>& words, Host& host, Program& program) {
  if (words.empty() || find_verb(words[0]) != nullptr ||
      !std::ranges::all_of(words[0], is_identifier_char))
    return;
  const std::string& word = words[0];
  std::vector<std::string> names = verb_names();
  if (did_you_mean(word, names).empty() || is_one_of(word, "var", "short", "class", "char") ||
      host.has_local(word) || meaning_of(program, NameQuery(word), host.pc()) != Meaning::kNothing)
    return;
  if (words.size() == 1) names.append_range(host.local_names());
  fail<UnknownName>("no verb, variable or type is named '{}'.{}", word, did_you_mean(word, names));
}

}  // namespace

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
  for (const std::string& note : context.notes) console.note(note);
  for (const std::string& warning : context.warnings()) console.warn(warning);
  return answer.status;
}

Status Session::run_line(std::string_view line, Host& host, Console& console) {
  if (trimmed(line) == kRelayedLine && was_started_by_relay()) return answer_relay(*this, host);
  const std::vector<std::string> words = split_line(line);
  try {
    return run(parse_request(words, Interface::kDebugger), host, console);
  } catch (const Error& error) {
    const bool is_unknown = dynamic_cast<const UnknownName*>(&error) != nullptr;
    if (is_unknown || words.size() > 1) refuse_mistyped_verb(words, host, *program(host));
    throw;
  }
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
