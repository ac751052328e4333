#include "command/grammar.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

bool looks_like_option(std::string_view word) {
  return word.size() > 2 && word.starts_with("--") && std::isalpha(word[2]) != 0;
}

std::string unquoted(const std::string& word) {
  const bool is_quoted =
      word.size() >= 2 && (word[0] == '"' || word[0] == '\'') && word.back() == word[0];
  return is_quoted ? word.substr(1, word.size() - 2) : word;
}

// The verb may come after an option, so this looks at those of every verb.
std::optional<AnyOption> find_option(std::string_view name) {
  for (const Verb& verb : verbs()) {
    for (const AnyOption& option : options_of(verb, Interface::kShell)) {
      if (spec_of(option).name == name) return option;
    }
  }
  return std::nullopt;
}

template <typename Value>
void declare(CLI::App& app, const Option<Value>& option, Options& options) {
  const std::string name(option.name);
  Value& value = options.edit(option);
  if constexpr (std::is_same_v<Option<Value>, Flag>) {
    app.add_flag(name, value);
  } else if constexpr (std::is_same_v<Option<Value>, NumberOption>) {
    app.add_option_function<std::string>(name, [&value, name](const std::string& text) {
      value = parse_number(trimmed(text));
      if (!value) fail("{} takes a whole number, such as 64 or 0x40, not '{}'.", name, text);
    });
  } else {
    app.add_option(name, value)->allow_extra_args(false);
  }
}

// `words` has each option's name, followed by its value if it takes one.
void parse_options(std::vector<std::string> words, Request& request, Interface interface) {
  const std::vector<std::string> known = option_names(*request.verb, interface);
  CLI::App app;
  app.set_help_flag();
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& name = words[i];
    if (!std::ranges::contains(known, name))
      fail("{} has no option {}.{} See --help.", request.verb->name, name,
           did_you_mean(name, known));
    const AnyOption any = find_option(name).value();
    if (app.get_option_no_throw(name) == nullptr)
      std::visit([&](const auto& option) { declare(app, option, request.options); }, any);
    if (!std::holds_alternative<Flag>(any)) ++i;
  }
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    fail("{}. See --help.", error.what());
  }
}

// Elsewhere "-o" may be an expression, or meant for the program under test.
void refuse_short_options(const Request& request) {
  const size_t count = request.verb->first_operand == Verb::FirstOperand::kCommandToRun
                           ? std::min<size_t>(request.before_dashes, 1)
                           : request.before_dashes;
  for (const std::string& word : std::span(request.operands).first(count)) {
    if (word.size() != 2 || word[0] != '-' || std::isalpha(word[1]) == 0) continue;
    std::vector<std::string> near = option_names(*request.verb, Interface::kShell);
    std::erase_if(near, [&](const std::string& name) { return name[2] != word[1]; });
    fail("{} has no option {}.{} See --help.", request.verb->name, word,
         near.empty() ? "" : fmt::format(" Did you mean '{}'?", fmt::join(near, "' or '")));
  }
}

void check_values(const Request& request) {
  const Options& options = request.options;
  constexpr uint64_t kLargestLine = 65536;
  if (const auto size = options[option::kCacheLine];
      size && (!std::has_single_bit(*size) || *size > kLargestLine))
    fail("--cache-line takes a power of two up to {}, such as 64 or 128, not {}.", kLargestLine,
         *size);
  if (const std::string& source = options[option::kTypesFrom];
      !is_one_of(source, "", "lldb", "dwarf"))
    fail("--types-from takes lldb or dwarf, not '{}'.", source);
  if (const std::string& name = options[option::kDebugger]; !is_one_of(name, "", "lldb", "gdb"))
    fail("--debugger takes lldb or gdb, not '{}'.", name);
  std::vector<std::string_view> forms;
  for (const Flag& form : {option::kJson, option::kHtml, option::kSarif}) {
    if (options[form]) forms.push_back(form.name);
  }
  if (forms.size() > 1) fail("{} and {} exclude each other.", forms[0], forms[1]);
  if (!options[option::kCore].empty() && options[option::kPid])
    fail("--core and --pid exclude each other.");
  if (request.names_process()) return;
  if (options[option::kFrame]) fail("--frame needs --core or --pid.");
  if (options[option::kThread]) fail("--thread needs --core or --pid.");
  if (!options[option::kSysroot].empty()) fail("--sysroot needs --core or --pid.");
}

}  // namespace

std::vector<std::string> split_line(std::string_view line) {
  std::vector<std::string> words;
  while (!(line = trimmed(line)).empty()) {
    size_t end = 0;
    char quote = 0;
    const bool is_raw = !words.empty() && words.back() == "--";
    for (int depth = 0; end < line.size(); ++end) {
      const char letter = line[end];
      if (quote != 0) {
        if (letter == '\\') ++end;
        if (letter == quote) quote = 0;
      } else if (letter == '"' || letter == '\'') {
        quote = letter;
      } else if (letter == '(' || letter == '[') {
        ++depth;
      } else if (letter == ')' || letter == ']') {
        --depth;
      } else if (depth <= 0 && !is_raw && std::isspace(static_cast<unsigned char>(letter)) != 0) {
        break;
      }
    }
    words.emplace_back(line.substr(0, end));
    line.remove_prefix(std::min(end, line.size()));
  }
  return words;
}

Request parse_request(const std::vector<std::string>& words, Interface interface) {
  Request request{.verb = &verbs().front(), .is_from_shell = interface == Interface::kShell};
  std::vector<std::string> option_words;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    if (!looks_like_option(*word) && *word != "-h") {
      const Verb* verb =
          !request.names_verb && request.operands.empty() ? find_verb(*word) : nullptr;
      if (verb == nullptr) request.operands.push_back(*word);
      if (verb != nullptr) request.verb = verb;
      request.names_verb |= verb != nullptr;
      continue;
    }
    const size_t equals = word->find('=');
    option_words.push_back(*word == "-h" ? "--help" : word->substr(0, equals));
    const std::optional<AnyOption> option = find_option(option_words.back());
    if (!option || std::holds_alternative<Flag>(*option)) continue;
    if (equals == std::string::npos &&
        (word + 1 == words.end() || word[1] == "--" || looks_like_option(word[1])))
      fail("{} needs a value: {} {}.", *word, *word, spec_of(*option).value);
    const std::string value = equals != std::string::npos ? word->substr(equals + 1) : *++word;
    option_words.push_back(request.is_from_shell ? value : unquoted(value));
  }
  request.before_dashes = request.operands.size();
  if (word != words.end()) request.operands.insert(request.operands.end(), word + 1, words.end());
  if (!option_words.empty()) parse_options(std::move(option_words), request, interface);
  if (request.is_from_shell && !request.names_process()) refuse_short_options(request);
  check_values(request);
  return request;
}

std::optional<std::string> take_program(Request& request) {
  const bool has_one =
      request.verb->first_operand == Verb::FirstOperand::kProgram || request.names_process();
  if (request.options[option::kHelp] || !has_one) return std::nullopt;
  if (request.operands.empty())
    fail("name a program: padlens {} {}", request.verb->name, request.verb->shell_operands);
  std::string program = std::move(request.operands.front());
  request.operands.erase(request.operands.begin());
  if (request.before_dashes > 0) --request.before_dashes;
  return program;
}

}  // namespace padlens
