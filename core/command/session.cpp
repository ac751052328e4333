#include "command/session.h"

#include <absl/cleanup/cleanup.h>

#include <ranges>

#include "command/destination.h"
#include "command/verbs.h"
#include "support/error.h"
#include "verbs/context.h"

namespace padlens {
namespace {

// After abort() or a failed assert, the innermost frames are libc's.
void select_frame(std::optional<uint64_t> wanted, Host& host, Program& program) {
  if (wanted) {
    if (!host.select_frame(*wanted)) fail("the core dump has no frame {}.", *wanted);
    return;
  }
  constexpr uint64_t kDeepest = 64;
  for (uint64_t depth = 0; depth < kDeepest && host.select_frame(depth); ++depth) {
    const Module* module = program.module_at(host.pc().value_or(0));
    if (module != nullptr && !is_language_runtime(module->image.path) && module->has_types())
      return;
  }
  host.select_frame(0);
}

}  // namespace

std::shared_ptr<Program> Session::program(Host& host) {
  const std::vector<ModuleImage> images = host.modules();
  // A command from the shell follows the shell's rule, also where a debugger answers it.
  const bool may_download = std::getenv(relay::kVariable) != nullptr || host.allows_debuginfod();
  if (!program_ || program_->may_download() != may_download || !program_->update(images)) {
    program_ = std::make_shared<Program>(
        Program::Settings{.many_lookups = many_lookups_, .may_download = may_download});
    program_->update(images);
  }
  return program_;
}

Status Session::run(const Request& request, Host& host, Console& console) {
  if (request.options.help) {
    console.print(request.names_verb ? verb_help(*request.verb, host.is_debugger())
                                     : general_help(host.is_debugger()));
    return Status::kDone;
  }
  Context context(*this, host, console, request);
  check_destination(context);
  const absl::Cleanup tidy = [&] { console.end_progress(); };
  const Answer answer = request.verb->run(context);
  console.end_progress();
  deliver(context, answer);
  for (const std::string& warning : context.warnings())
    console.remark("warning: " + printable(warning) + "\n");
  return answer.status;
}

Status Session::run_line(std::string_view line, Host& host, Console& console) {
  if (trimmed(line) == relay::kLine && std::getenv(relay::kVariable) != nullptr) run_relayed(host);
  return run(parse_request(split_line(line), true), host, console);
}

void Session::run_relayed(Host& host) {
  StreamConsole console(relay::kOutput, relay::kErrors);
  std::vector<std::string> words;
  for (const auto word :
       std::views::split(std::string_view(std::getenv(relay::kVariable)), relay::kSeparator)) {
    words.emplace_back(word.begin(), word.end());
  }
  Status status = Status::kError;
  try {
    Request request = parse_request(words, false);
    take_program(request);
    if (!host.process().is_readable())
      fail("{} could not load the core dump {}.", host.name(), request.options.core);
    select_frame(request.options.frame, host, *program(host));
    status = run(request, host, console);
  } catch (...) {
    console.remark(fmt::format("padlens: {}\n", describe_current_exception()));
  }
  write_all(relay::kStatus, std::to_string(static_cast<int>(status)));
  // The shell started this debugger for one command, and its tidying up would only be a delay.
  _exit(0);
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
