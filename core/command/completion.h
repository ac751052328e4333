// What the word at the cursor could become, at a debugger's prompt.
#pragma once

#include "target/program.h"

namespace padlens {

// Verbs and options. `line` is what follows `layout`, up to the cursor, and `word` is its last
// word.
std::vector<std::string> complete_command(const std::string& line, const std::string& word);
// The types of the program's own modules.
std::vector<std::string> complete_type_name(Program& program, const std::string& word);

}  // namespace padlens
