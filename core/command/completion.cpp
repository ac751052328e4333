#include "command/completion.h"

#include "command/grammar.h"
#include "value/stdlib/names.h"

namespace padlens {

std::vector<std::string> complete_command(const std::string& line, const std::string& word) {
  const std::vector<std::string> words = split_line(line);
  const Verb* verb = words.empty() ? nullptr : find_verb(words[0]);
  std::vector<std::string> choices;
  if (word.starts_with('-'))
    choices = option_names(verb != nullptr ? *verb : verbs().front(), Interface::kDebugger);
  for (const Verb& other : verbs()) {
    if (words.size() <= (word.empty() ? 0U : 1U)) choices.emplace_back(other.name);
  }
  std::erase_if(choices, [&](const std::string& choice) { return !choice.starts_with(word); });
  return choices;
}

std::vector<std::string> complete_type_name(Program& program, const std::string& word) {
  std::set<std::string> names;
  const auto add_names = [&](Module& module) {
    for (const std::string& name : module.types().type_names()) {
      // A name is found without its scopes too. The library's thousands come only when they are
      // asked for.
      if (name.starts_with(word)) names.insert(name.substr(0, name.find('<')));
      if (!is_library_name(name) && leaf_name(name).starts_with(word))
        names.emplace(leaf_name(name));
    }
    return false;
  };
  if (!word.empty() && !word.starts_with('-'))
    program.search(std::nullopt, add_names, Modules::kOwn);
  std::erase_if(names, [&](const std::string& name) {
    return !name.starts_with(word) || name.contains(' ') ||
           (is_library_name(name) && !word.contains("::"));
  });
  return {names.begin(), names.end()};
}

}  // namespace padlens
