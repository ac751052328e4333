// The verbs. Each has a row in verbs.cpp and a file of its own name.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace padlens {

class Context;
struct Answer;

struct Verb {
  std::string_view name;
  std::string_view operands;
  std::string_view shell_operands;
  std::string_view summary;
  Answer (*run)(Context&);
  // In the shell, whether its first operand is the program.
  bool takes_program = true;
};

// `show`, the default, is first.
std::span<const Verb> verbs();
const Verb* find_verb(std::string_view name);
std::string general_help(bool in_debugger);
std::string verb_help(const Verb& verb, bool in_debugger);

Answer run_show(Context& context);
Answer run_why(Context& context);
Answer run_reorder(Context& context);
Answer run_abi(Context& context);
Answer run_scan(Context& context);
Answer run_diff(Context& context);
Answer run_leaks(Context& context);
Answer run_census(Context& context);
Answer run_doctor(Context& context);

}  // namespace padlens
