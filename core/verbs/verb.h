// What a verb is to the rest of the product. Each has a folder here, whose NAME.h gives its Verb.
#pragma once

#include "verbs/options.h"

namespace padlens {

class Context;

// The shell's exit status. `leaks --error-exitcode` may give any other.
enum class Status : uint8_t { kDone = 0, kFound = 1, kError = 2 };

struct Answer {
  std::string text;
  Status status = Status::kDone;
  // Standard output belongs to a program that we ran.
  bool is_beside_output = false;
};

struct Verb {
  // What the operands begin with in the shell. With --core or --pid, it is always the program.
  enum class FirstOperand : uint8_t { kProgram, kCommandToRun, kOther };
  // How much of a core or a process it can use. That decides which of their options it takes.
  enum class Reads : uint8_t { kNothing, kModules, kFrames };

  std::string_view name;
  std::string_view summary;
  std::string_view operands;
  std::string_view shell_operands;
  FirstOperand first_operand = FirstOperand::kProgram;
  Reads reads = Reads::kFrames;
  std::vector<AnyOption> options;
  Answer (*run)(Context&) = nullptr;
};

// One command, after parsing.
struct Request {
  const Verb* verb = nullptr;
  bool names_verb = false;
  // Also true if the shell has handed the command to a debugger.
  bool is_from_shell = false;
  Options options;
  std::vector<std::string> operands;
  // How many operands stood before `--`.
  size_t before_dashes = 0;

  // The operands as one text, which in a debugger is one expression.
  std::string text() const;
  bool names_process() const { return !options[option::kCore].empty() || options[option::kPid]; }
};

}  // namespace padlens
