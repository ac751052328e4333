// The one grammar, for a debugger's line and for the shell's words.
//
// Options may stand anywhere, and all other words are operands. The first of those may name a verb.
// After
// `--`, everything is an operand.
#pragma once

#include "command/verbs.h"

namespace padlens {

// Splits at spaces outside quotes and brackets, and keeps the quotes. All after `--` is one word.
std::vector<std::string> split_line(std::string_view line);
Request parse_request(const std::vector<std::string>& words, Interface interface);
// In the shell: removes the operand that names the program, if the verb has one, and returns it.
std::optional<std::string> take_program(Request& request);

}  // namespace padlens
