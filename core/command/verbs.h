// The list of verbs, the options that each one takes, and the help that follows from those.
#pragma once

#include <span>

#include "verbs/verb.h"

namespace padlens {

// The grammar and the options differ a little between the two.
enum class Interface : uint8_t { kShell, kDebugger };

// `show`, the default, is first.
std::span<const Verb> verbs();
std::vector<std::string> verb_names();
const Verb* find_verb(std::string_view name);
std::vector<AnyOption> options_of(const Verb& verb, Interface interface);
std::vector<std::string> option_names(const Verb& verb, Interface interface);

std::string general_help(Interface interface);
std::string verb_help(const Verb& verb, Interface interface);

}  // namespace padlens
