#include "command/session.h"

#include <absl/cleanup/cleanup.h>

#include <ranges>

#include "command/context.h"
#include "command/verbs.h"
#include "support/error.h"

namespace padlens {
namespace {

void check_output_is_no_input(const Request& request, Host& host, const Program& program) {
  const Options& options = request.options;
  if (options.output.empty()) return;
  std::vector<std::string> inputs = program.paths();
  inputs.insert(inputs.end(),
                {options.data, options.core, options.suppressions, host.process().core_path});
  if (!host.is_debugger())
    inputs.insert(inputs.end(), request.operands.begin(), request.operands.end());
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (std::filesystem::equivalent(input, options.output, ignored)) {
      fail("--output {} would overwrite the input {}.", options.output, input);
    }
  }
}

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
  if (!program_ || !program_->update(images)) {
    program_ = std::make_shared<Program>(many_lookups_);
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
  check_output_is_no_input(request, host, context.program);
  const absl::Cleanup tidy = [&] { console.end_progress(); };
  const Answer answer = request.verb->run(context);
  console.end_progress();
  if (!request.options.output.empty()) {
    replace_file(request.options.output, answer.text);
  } else if (answer.is_beside_output) {
    console.remark(answer.text);
  } else {
    console.print(answer.text);
  }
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
