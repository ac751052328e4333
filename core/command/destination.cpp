#include "command/destination.h"

#include <fcntl.h>

#include <cstring>

#include "command/verbs.h"
#include "support/error.h"
#include "support/installation.h"
#include "support/output_file.h"

namespace padlens {
namespace {

// The descriptor that --output stands for, by its name or by the file that it is open on.
std::optional<int> output_descriptor(const Context& context) {
  const std::string& path = context.options[option::kOutput];
  if (const std::optional<int> named = descriptor_named_by(path)) return named;
  const auto [output, errors] = context.console.descriptors();
  if (is_open_on(output, path)) return STDOUT_FILENO;
  if (is_open_on(errors, path)) return STDERR_FILENO;
  return std::nullopt;
}

std::vector<std::string> inputs_of(Context& context) {
  const Options& options = context.options;
  const std::vector<std::string>& operands = context.request.operands;
  std::vector<std::string> inputs = context.program.paths();
  inputs.push_back(context.host.process().core_path);
  for (const AnyOption& option : options_of(*context.request.verb, Interface::kShell)) {
    if (spec_of(option).names_input) inputs.push_back(options[std::get<TextOption>(option)]);
  }
  if (!context.is_on_files()) return inputs;
  inputs.insert(inputs.end(), operands.begin(), operands.end());
  if (context.request.verb->first_operand == Verb::FirstOperand::kCommandToRun &&
      !operands.empty()) {
    inputs.push_back(find_in_path(operands.front()).value_or(""));
    if (is_open_on(STDIN_FILENO, options[option::kOutput]))
      inputs.push_back(options[option::kOutput]);
  }
  return inputs;
}

}  // namespace

void check_destination(Context& context) {
  const std::string& path = context.options[option::kOutput];
  if (path.empty()) return;
  if (const std::optional<int> descriptor = output_descriptor(context)) {
    const int flags = fcntl(*descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
      fail("cannot write {}: it is not open for writing.", path);
    return;
  }
  for (const std::string& input : inputs_of(context)) {
    std::error_code ignored;
    if (std::filesystem::equivalent(input, path, ignored))
      fail("--output {} would overwrite the input {}.", path, input);
  }
  check_can_replace(path);
}

void deliver(Context& context, const Answer& answer) {
  const std::string& path = context.options[option::kOutput];
  const std::optional<int> descriptor = !path.empty()             ? output_descriptor(context)
                                        : answer.is_beside_output ? STDERR_FILENO
                                                                  : STDOUT_FILENO;
  if (!descriptor) {
    replace_file(path, answer.text);
  } else if (descriptor == STDOUT_FILENO) {
    context.console.print(answer.text);
  } else if (descriptor == STDERR_FILENO) {
    context.console.remark(answer.text);
  } else if (!write_all(*descriptor, answer.text)) {
    fail("cannot write {}: {}.", path, std::strerror(errno));
  }
}

}  // namespace padlens
