// The one grammar: what a command line asks for, in a debugger or in a shell.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace padlens {

struct Verb;

struct Options {
  bool help = false;
  bool json = false;
  bool html = false;
  bool ascii = false;
  std::string output;
  std::optional<uint64_t> width;
  std::string core;
  std::string debugger;
  std::optional<uint64_t> frame;

  bool call = false;
  bool static_type = false;
  std::string types_from;
  std::optional<uint64_t> pick;

  bool grid = false;
  bool all = false;
  std::optional<uint64_t> depth;
  std::optional<uint64_t> cache_line;
  std::string at;
  std::string data;
  std::optional<uint64_t> count;
  std::optional<uint64_t> offset;
  std::string abi;
  std::optional<uint64_t> pack;

  std::vector<std::string> pin;
  bool free_first = false;
  bool explicit_holes = false;

  std::vector<std::string> name;
  std::vector<std::string> source;
  std::string contains;
  std::optional<uint64_t> min_size;
  std::optional<uint64_t> max_size;
  std::optional<uint64_t> min_waste;
  std::optional<uint64_t> top;
  bool reorderable = false;
  bool misaligned = false;
  bool false_sharing = false;
  bool system = false;
  std::vector<std::string> no_padding;
  std::vector<std::string> budget;
  bool growth = false;

  std::vector<std::string> sink;
  std::vector<std::string> suppress;
  std::string suppressions;
  bool confirm = false;

  bool dirty = false;
};

struct Request {
  const Verb* verb = nullptr;
  bool names_verb = false;
  Options options;
  std::vector<std::string> operands;
  // How many operands stood before `--`.
  size_t before_dashes = 0;

  // The operands as one text, which in a debugger is one expression.
  std::string text() const;
};

// Splits at spaces outside quotes and brackets, and keeps the quotes. All after `--` is one word.
std::vector<std::string> split_line(std::string_view line);
Request parse_request(const std::vector<std::string>& words, bool in_debugger);
// In the shell: removes the operand that names the program, if the verb has one, and returns it.
std::vector<std::string> take_program(Request& request);
// One line for each option of the verb.
std::string options_help(const Verb& verb, bool in_debugger);
std::vector<std::string> option_names(const Verb& verb, bool in_debugger);
// Decimal, or hex after 0x.
std::optional<uint64_t> parse_number(std::string_view text);

}  // namespace padlens
