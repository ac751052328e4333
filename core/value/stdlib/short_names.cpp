#include "value/stdlib/short_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "model/type_name.h"
#include "support/text.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// Real names stay far below this, and each level goes through its text once more.
constexpr unsigned kDeepestArguments = 32;

// The length of the brackets at the start of `text`. Zero if they are never closed.
size_t bracketed_length(std::string_view text, std::vector<std::string_view>& items) {
  for (size_t at = 0, start = 1, depth = 0; at < text.size(); ++at) {
    if (std::string_view("<([{").contains(text[at])) ++depth;
    const bool closes = std::string_view(">)]}").contains(text[at]) && --depth == 0;
    if (!closes && (text[at] != ',' || depth != 1)) continue;
    items.push_back(trimmed(text.substr(start, at - start)));
    start = at + 1;
    if (closes) return at + 1;
  }
  return 0;
}

bool is_library_namespace(std::string_view word) {
  return is_one_of(word, "std", "__gnu_cxx", "__cxx11", "__1", "__2", "__ndk1", "__fs", "_V2",
                   "__debug", "__cxx1998", "__detail", "filesystem");
}

bool is_default_argument(std::string_view owner, std::string_view argument) {
  const std::string name = std_template(argument);
  if (is_one_of(owner, "stack", "queue") && name == "std::deque") return true;
  if (owner == "priority_queue" && name == "std::vector") return true;
  if (owner == "span")
    return argument.starts_with("18446744073709551615") || argument.starts_with("4294967295");
  if (owner.starts_with("__")) return argument.contains("_Lock_policy");
  return !is_one_of(owner, "pair", "tuple", "variant") &&
         is_one_of(name, "std::allocator", "std::char_traits", "std::less", "std::default_delete",
                   "std::hash", "std::equal_to");
}

// The standard's own typedef for a string or a stream of one kind of character.
std::optional<std::string> character_typedef(std::string_view word,
                                             const std::vector<std::string>& arguments) {
  if (!word.starts_with("basic_") || arguments.size() != 1) return std::nullopt;
  constexpr std::pair<std::string_view, std::string_view> kPrefixes[] = {
      {"char", ""}, {"wchar_t", "w"}, {"char8_t", "u8"}, {"char16_t", "u16"}, {"char32_t", "u32"}};
  for (const auto& [character, prefix] : kPrefixes) {
    if (arguments.front() == character)
      return std::string(prefix).append(word.substr(word.find('_') + 1));
  }
  return std::nullopt;
}

// clang writes the type of a number after it, as in `array<int, 3UL>`.
std::string_view without_suffix(std::string_view word) {
  return absl::ascii_isdigit(word.front()) ? word.substr(0, word.find_last_not_of("UL") + 1) : word;
}

std::string shortened(std::string_view text, Scopes scopes, unsigned depth);

std::string template_text(std::string_view word, std::vector<std::string_view> arguments,
                          bool in_library, Scopes scopes, unsigned depth) {
  // A template may be given a default's own template with other arguments, as in less<void>.
  const auto is_other_instance = [&] {
    return scopes == Scopes::kAsInSource && arguments.back().ends_with("<void>");
  };
  while (in_library && arguments.size() > 1 && is_default_argument(word, arguments.back()) &&
         !is_other_instance())
    arguments.pop_back();
  std::vector<std::string> texts;
  const bool may_be_typedef = in_library && word.starts_with("basic_") && arguments.size() == 1 &&
                              !arguments.front().contains('<');
  if (depth == 0 && !may_be_typedef) return std::string(word) + "<…>";
  for (const std::string_view argument : arguments)
    texts.push_back(shortened(argument, scopes == Scopes::kAsInSource ? scopes : Scopes::kDrop,
                              std::max(depth, 1U) - 1));
  return (may_be_typedef ? character_typedef(word, texts) : std::nullopt)
      .value_or(std::string(word) + "<" + absl::StrJoin(texts, ", ") + ">");
}

std::string shortened(std::string_view text, Scopes scopes, unsigned depth) {
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  std::string out;
  bool in_library = false;  // Whether the qualified name that is being read began with `std`.
  while (!text.empty()) {
    const size_t length = std::ranges::find_if_not(text, is_identifier_char) - text.begin();
    if (text.starts_with(kUnnamed)) {
      text.remove_prefix(kUnnamed.size());
    } else if (length == 0) {
      in_library &= text.front() == ':';
      out += std::exchange(text, text.substr(1)).front();
    } else if (const std::string_view word =
                   std::exchange(text, text.substr(length)).substr(0, length);
               text.starts_with("::")) {
      in_library |= is_library_name(std::string(word) + "::");
      text.remove_prefix(2);
      const bool is_inline = is_one_of(word, "__cxx11", "__1", "__2", "__ndk1", "__fs", "_V2");
      if (scopes == Scopes::kAsInSource
              ? !(in_library && is_inline)
              : scopes == Scopes::kKeep && !(in_library && is_library_namespace(word)))
        out.append(word).append("::");
    } else {
      std::vector<std::string_view> arguments;
      const size_t end = text.starts_with('<') ? bracketed_length(text, arguments) : 0;
      out += end != 0 ? template_text(word, arguments, in_library, scopes, depth)
                      : std::string(without_suffix(word));
      // Brackets that never close would be searched again from each word in them.
      if (end == 0 && text.starts_with('<')) return out.append(text);
      text.remove_prefix(end);
    }
  }
  return out;
}

bool is_member_typedef(const Type& type) {
  if (!type.is_typedef || !is_library_name(type.name)) return false;
  const std::string_view leaf = leaf_name(type.name);
  return type.name.contains(">::") || leaf.ends_with("_type") || leaf.starts_with('_') ||
         leaf == "pointer";
}

}  // namespace

std::string short_type_name(std::string_view name, Scopes scopes, unsigned depth) {
  if (name.find_first_of(":<") == std::string_view::npos) return std::string(name);
  // Inside a template's name, gcc has spellings of its own for the integers.
  return absl::StrReplaceAll(shortened(name, scopes, std::min(depth, kDeepestArguments)),
                             {{"long long unsigned int", "unsigned long long"},
                              {"long unsigned int", "unsigned long"},
                              {"short unsigned int", "unsigned short"},
                              {"long long int", "long long"},
                              {"long int", "long"},
                              {"short int", "short"}});
}

const Type& users_type(const Type& type) {
  return is_member_typedef(type) ? users_type(*type.element) : type;
}

std::string users_name(const Type& type) {
  if (is_member_typedef(type)) return users_name(*type.element);
  if (type.is_typedef || type.record ||
      !(type.name.contains("std::") || type.name.contains("__gnu_cxx::")))
    return type.name;
  const Type* inner = type.pointee ? type.pointee() : type.element;
  std::string name = type.name;
  if (const size_t at = inner != nullptr ? name.find(inner->name) : std::string::npos;
      at != std::string::npos)
    name.replace(at, inner->name.size(), users_name(*inner));
  return name;
}

std::vector<std::string_view> template_arguments(std::string_view name) {
  std::vector<std::string_view> arguments;
  if (!name.contains('<') || bracketed_length(name.substr(name.find('<')), arguments) == 0)
    return {};
  return arguments;
}

}  // namespace padlens
