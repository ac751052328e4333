#include "command/request.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <variant>

#include "command/verbs.h"
#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

enum class Where : uint8_t { kAnywhere, kShell };

struct Option {
  std::string_view name;
  std::string_view value;  // Empty for a flag.
  std::variant<bool Options::*, std::string Options::*, std::optional<uint64_t> Options::*,
               std::vector<std::string> Options::*>
      field;
  std::string_view verbs;  // Empty for all.
  std::string_view help;
  Where where = Where::kAnywhere;
};

// clang-format off
const Option kOptions[] = {
    {"--grid", "", &Options::grid, "show", "Draw a hex dump with a legend"},
    {"--depth", "N", &Options::depth, "show", "Stop at this nesting; 1 is the direct members"},
    {"--all", "", &Options::all, "show scan diff census", "Fold nothing and leave nothing out"},
    {"--at", "ADDRESS", &Options::at, "show", "Lay the type over the memory there"},
    {"--data", "FILE", &Options::data, "show", "Lay the type over a file of records"},
    {"--count", "N", &Options::count, "show", "Take N objects in a row"},
    {"--offset", "N", &Options::offset, "show", "Name and mark the member at this byte"},
    {"--abi", "NAME", &Options::abi, "show why reorder", "Lay the type out for this target triple"},
    {"--pack", "N", &Options::pack, "show why reorder abi", "Lay the type out under #pragma pack(N)"},
    {"--cache-line", "N", &Options::cache_line, "show reorder scan", "Use this cache line size, not the target's"},
    {"--static", "", &Options::static_type, "show", "Keep a pointer's declared type, not its dynamic one"},
    {"--call", "", &Options::call, "show why reorder abi diff", "Let the expression run code or write memory"},
    {"--pick", "N", &Options::pick, "show why reorder abi census", "Take the Nth of the types that share a name"},
    {"--types-from", "lldb|dwarf", &Options::types_from, "show why reorder abi diff", "Choose the source of types"},
    {"--pin", "MEMBER", &Options::pin, "reorder", "Keep this member at its place in the order"},
    {"--free-first", "", &Options::free_first, "reorder", "Let a C record's first record member move"},
    {"--explicit", "", &Options::explicit_holes, "reorder", "Keep the order and name each hole"},
    {"--name", "GLOB", &Options::name, "scan diff", "Only types with such a name"},
    {"--source", "PATH", &Options::source, "scan diff", "Only types declared under this path or glob"},
    {"--contains", "TYPE", &Options::contains, "scan", "Only types that hold this one by value"},
    {"--min-size", "N", &Options::min_size, "scan", "Only types of at least N bytes"},
    {"--max-size", "N", &Options::max_size, "scan", "Only types of at most N bytes"},
    {"--min-waste", "N", &Options::min_waste, "scan", "Only types with at least N bytes of padding"},
    {"--reorderable", "", &Options::reorderable, "scan", "Only types that another order makes smaller"},
    {"--misaligned", "", &Options::misaligned, "scan", "Only types with a misaligned member"},
    {"--false-sharing", "", &Options::false_sharing, "scan", "Only types whose atomics or locks share a line"},
    {"--system", "", &Options::system, "scan", "List the types of system headers too"},
    {"--top", "N", &Options::top, "scan census", "List this many"},
    {"--no-padding", "GLOB", &Options::no_padding, "scan", "Budget: such types have no padding"},
    {"--budget", "GLOB=BYTES", &Options::budget, "scan", "Budget: such types are at most this large"},
    {"--growth", "", &Options::growth, "diff", "Exit with 1 only if a type grew", Where::kShell},
    {"--sink", "NAME:BUF:LEN", &Options::sink, "leaks", "Also watch this function; arguments count from 1"},
    {"--suppress", "RULE", &Options::suppress, "leaks", "Ignore type:GLOB, function:GLOB or site:FILE[:LINE]"},
    {"--suppressions", "FILE", &Options::suppressions, "leaks", "Read such rules from a file, one a line"},
    {"--confirm", "", &Options::confirm, "leaks", "Run the program again to settle suspects", Where::kShell},
    {"--dirty", "", &Options::dirty, "census", "Audit what padding and unused bytes hold"},
    {"--core", "CORE", &Options::core, "show why reorder abi scan diff census", "Look into this core dump, through a debugger", Where::kShell},
    {"--debugger", "lldb|gdb", &Options::debugger, "show why reorder abi scan diff census", "The debugger for --core", Where::kShell},
    {"--frame", "N", &Options::frame, "show why reorder abi diff census", "The core's frame for locals; else the program's own innermost", Where::kShell},
    {"--json", "", &Options::json, "", "Print JSON"},
    {"--html", "", &Options::html, "show scan", "Print one self-contained web page"},
    {"--output", "FILE", &Options::output, "", "Write to a file"},
    {"--width", "N", &Options::width, "", "Fit this many columns"},
    {"--ascii", "", &Options::ascii, "", "Draw with ASCII only"},
    {"--help", "", &Options::help, "", "Show this help"},
};
// clang-format on

bool applies(const Option& option, const Verb& verb, bool in_debugger) {
  return (option.verbs.empty() || option.verbs.find(verb.name) != std::string_view::npos) &&
         !(in_debugger && option.where == Where::kShell);
}

bool looks_like_option(std::string_view word) {
  return word.size() > 2 && word.starts_with("--") && std::isalpha(word[2]) != 0;
}

std::string unquoted(const std::string& word) {
  const bool is_quoted =
      word.size() >= 2 && (word[0] == '"' || word[0] == '\'') && word.back() == word[0];
  return is_quoted ? word.substr(1, word.size() - 2) : word;
}

void declare(CLI::App& app, const Option& option, Options& options) {
  const std::string name(option.name);
  std::visit(
      [&]<typename Field>(Field Options::* field) {
        Field& value = options.*field;
        if constexpr (std::is_same_v<Field, bool>) {
          app.add_flag(name, value);
        } else if constexpr (std::is_same_v<Field, std::optional<uint64_t>>) {
          app.add_option_function<std::string>(name, [&value, name](const std::string& text) {
            value = parse_number(text);
            if (!value) fail("{} takes a whole number, such as 64 or 0x40, not '{}'.", name, text);
          });
        } else {
          app.add_option(name, value)->allow_extra_args(false);
        }
      },
      option.field);
}

void parse_options(std::vector<std::string> words, Request& request, bool in_debugger) {
  const std::vector<std::string> known = option_names(*request.verb, in_debugger);
  CLI::App app;
  app.set_help_flag();
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    if (std::ranges::count(known, name) == 0) {
      fail("{} has no option {}.{} See --help.", request.verb->name, name,
           did_you_mean(name, known));
    }
    const Option& option = *std::ranges::find(kOptions, name, &Option::name);
    if (app.get_option_no_throw(name) == nullptr) declare(app, option, request.options);
    if (!option.value.empty() && name == words[i]) ++i;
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
  const size_t count = request.verb->run == run_leaks ? std::min<size_t>(request.before_dashes, 1)
                                                      : request.before_dashes;
  for (const std::string& word : std::span(request.operands).first(count)) {
    if (word.size() != 2 || word[0] != '-' || std::isalpha(word[1]) == 0) continue;
    std::vector<std::string> near = option_names(*request.verb, false);
    std::erase_if(near, [&](const std::string& name) { return name[2] != word[1]; });
    fail("{} has no option {}.{} See --help.", request.verb->name, word,
         near.empty() ? "" : fmt::format(" Did you mean '{}'?", fmt::join(near, "' or '")));
  }
}

void check_values(const Options& options) {
  if (options.cache_line &&
      (!std::has_single_bit(*options.cache_line) || *options.cache_line > 65536)) {
    fail("--cache-line takes a power of two up to 65536, such as 64 or 128, not {}.",
         *options.cache_line);
  }
  if (!options.types_from.empty() && options.types_from != "lldb" &&
      options.types_from != "dwarf") {
    fail("--types-from takes lldb or dwarf, not '{}'.", options.types_from);
  }
  if (!options.debugger.empty() && options.debugger != "lldb" && options.debugger != "gdb") {
    fail("--debugger takes lldb or gdb, not '{}'.", options.debugger);
  }
  if (options.frame && options.core.empty()) fail("--frame needs --core.");
  if (options.json && options.html) fail("--json and --html exclude each other.");
}

}  // namespace

std::optional<uint64_t> parse_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, is_hex ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::string Request::text() const { return fmt::format("{}", fmt::join(operands, " ")); }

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

Request parse_request(const std::vector<std::string>& words, bool in_debugger) {
  Request request{.verb = &verbs().front()};
  std::vector<std::string> option_words;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    if (looks_like_option(*word) || *word == "-h") {
      const size_t equals = word->find('=');
      option_words.push_back(*word == "-h" ? "--help" : word->substr(0, equals));
      const auto* option = std::ranges::find(kOptions, option_words.back(), &Option::name);
      if (option == std::end(kOptions) || option->value.empty()) continue;
      if (equals == std::string::npos &&
          (word + 1 == words.end() || word[1] == "--" || looks_like_option(word[1]))) {
        fail("{} needs a value: {} {}.", *word, *word, option->value);
      }
      const std::string value = equals != std::string::npos ? word->substr(equals + 1) : *++word;
      option_words.push_back(in_debugger ? unquoted(value) : value);
    } else if (const Verb* verb =
                   !request.names_verb && request.operands.empty() ? find_verb(*word) : nullptr) {
      request.verb = verb;
      request.names_verb = true;
    } else {
      request.operands.push_back(*word);
    }
  }
  request.before_dashes = request.operands.size();
  if (word != words.end()) request.operands.insert(request.operands.end(), word + 1, words.end());
  if (!option_words.empty()) parse_options(std::move(option_words), request, in_debugger);
  if (!in_debugger && request.options.core.empty()) refuse_short_options(request);
  check_values(request.options);
  return request;
}

std::vector<std::string> take_program(Request& request) {
  if (request.options.help || (!request.verb->takes_program && request.options.core.empty()))
    return {};
  if (request.operands.empty())
    fail("name a program: padlens {} {}", request.verb->name, request.verb->shell_operands);
  std::vector<std::string> program = {request.operands.front()};
  request.operands.erase(request.operands.begin());
  return program;
}

std::vector<std::string> option_names(const Verb& verb, bool in_debugger) {
  std::vector<std::string> names;
  for (const Option& option : kOptions) {
    if (applies(option, verb, in_debugger)) names.emplace_back(option.name);
  }
  return names;
}

std::string options_help(const Verb& verb, bool in_debugger) {
  std::string text;
  for (const Option& option : kOptions) {
    if (applies(option, verb, in_debugger))
      text += fmt::format("  {:<24} {}\n", fmt::format("{} {}", option.name, option.value),
                          option.help);
  }
  return text;
}

}  // namespace padlens
