#include "model/type_name.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "support/text.h"

namespace padlens {
namespace {

// Each is a part of the name that was split, or a literal.
using Tokens = std::vector<std::string_view>;

bool is_keyword(std::string_view word) {
  return is_one_of(word, "struct", "class", "union", "enum");
}

constexpr std::array<std::string_view, 4> kVersions = {"__cxx11", "__1", "__ndk1", "_V2"};

bool is_inline_namespace(std::string_view word) {
  return word == "(anonymous namespace)" || std::ranges::count(kVersions, word) > 0;
}

bool is_word(std::string_view token) { return is_identifier_char(token[0]); }

Tokens split(std::string_view name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  Tokens tokens;
  tokens.reserve(name.size() / 2);
  while (!name.empty()) {
    size_t length = 1;
    if (is_word(name)) {
      while (length < name.size() && is_identifier_char(name[length])) ++length;
    } else if (name.starts_with("::")) {
      length = 2;
    } else if (name[0] == '(' && name.starts_with(kAnonymous)) {
      length = kAnonymous.size();
    }
    if (static_cast<uint8_t>(name[0]) > ' ') tokens.emplace_back(name.data(), length);
    name.remove_prefix(length);
  }
  return tokens;
}

// "long unsigned int" and "unsigned long" become one token.
std::string_view integer_name(std::span<const std::string_view> words) {
  const auto count = [&](std::string_view word) { return std::ranges::count(words, word); };
  const std::string_view name = count("char") > 0       ? "unsigned char"
                                : count("__int128") > 0 ? "unsigned __int128"
                                : count("short") > 0    ? "unsigned short"
                                : count("long") > 1     ? "unsigned long long"
                                : count("long") > 0     ? "unsigned long"
                                                        : "unsigned int";
  if (count("char") > 0 && count("signed") > 0) return "signed char";
  return count("unsigned") > 0 ? name : name.substr(name.find(' ') + 1);
}

// gcc writes "char const*" where clang writes "const char *".
void put_const_first(Tokens& tokens) {
  size_t start = tokens.size();
  for (int depth = 0; start > 0; --start) {
    const std::string_view& token = tokens[start - 1];
    if (depth == 0 && is_one_of(token, "*", "&", ")")) {
      start = tokens.size();
      break;
    }
    if (depth == 0 && is_one_of(token, "<", ",", "(")) break;
    depth += static_cast<int>(token == ">") - static_cast<int>(token == "<");
  }
  tokens.emplace(tokens.begin() + static_cast<ptrdiff_t>(start), "const");
}

Tokens normalised(std::string_view name) {
  const auto is_integer_word = [](std::string_view word) {
    return is_one_of(word, "unsigned", "signed", "long", "short", "int", "char", "__int128");
  };
  const Tokens raw = split(name);
  Tokens tokens;
  tokens.reserve(raw.size());
  for (auto at = raw.begin(); at != raw.end(); ++at) {
    if (at->size() <= 2 && !is_word(*at)) {
      tokens.push_back(*at);
      continue;
    }
    if (is_keyword(*at)) continue;
    if (is_inline_namespace(*at) && at + 1 != raw.end() && at[1] == "::") {
      ++at;
    } else if (is_integer_word(*at)) {
      const auto end = std::find_if_not(at, raw.end(), is_integer_word);
      tokens.push_back(integer_name({at, end}));
      at = end - 1;
    } else if (at->front() >= '0' && at->front() <= '9') {
      tokens.push_back(at->substr(0, at->find_last_not_of("uUlL") + 1));
    } else if (*at == "const") {
      put_const_first(tokens);
    } else {
      tokens.push_back(*at);
    }
  }
  return tokens;
}

// Walks a query and a full name together, letting the query leave things out.
class Matcher {
 public:
  Matcher(const Tokens& query, const Tokens& name) : query_(query), name_(name) {}

  std::optional<unsigned> distance(bool rooted, bool may_skip_inner_scopes = false) {
    for (size_t next = 0; next < query_.size(); ++next) {
      const bool starts_name =
          next == 0 ? !rooted : may_skip_inner_scopes || query_[next - 1] != "::";
      if (starts_name && is_word(query_[next])) skip_scopes_before(query_[next]);
      if (query_[next] == ">" && peek() == ",") {
        at_ = closing(at_);
        distance_ |= kDefaultsLeftOut;
      }
      if (peek() != query_[next]) return std::nullopt;
      ++at_;
    }
    if (peek() == "<" && closing(at_ + 1) + 1 == name_.size()) return distance_ | kArgumentsLeftOut;
    return at_ == name_.size() ? std::optional(distance_) : std::nullopt;
  }

 private:
  static constexpr unsigned kDefaultsLeftOut = 1;
  static constexpr unsigned kScopeLeftOut = 2;
  static constexpr unsigned kArgumentsLeftOut = 4;

  std::string_view token(size_t index) const {
    return index < name_.size() ? name_[index] : std::string_view();
  }
  std::string_view peek() const { return token(at_); }

  // The ">" that ends the argument list around `index`.
  size_t closing(size_t index) const {
    for (int depth = 0; index < name_.size(); ++index) {
      depth += static_cast<int>(name_[index] == "<") - static_cast<int>(name_[index] == ">");
      if (depth < 0) break;
    }
    return index;
  }

  void skip_scopes_before(std::string_view word) {
    for (size_t index = at_; index < name_.size();) {
      if (name_[index] == word) {
        if (index != at_) distance_ |= kScopeLeftOut;
        at_ = index;
        return;
      }
      index = token(index + 1) == "<" ? closing(index + 2) + 1 : index + 1;
      if (token(index++) != "::") return;
    }
  }

  const Tokens& query_;
  const Tokens& name_;
  size_t at_ = 0;
  unsigned distance_ = 0;
};

// Debug info names template arguments by what their typedefs stand for.
Tokens with_typedefs_expanded(const Tokens& tokens) {
  Tokens expanded;
  int depth = 0;
  for (const std::string_view& token : tokens) {
    depth += static_cast<int>(token == "<") - static_cast<int>(token == ">");
    if (depth > 0 && token == "string") {
      expanded.insert(expanded.end(), {"basic_string", "<", "char", ">"});
    } else {
      expanded.push_back(token);
    }
  }
  return expanded;
}

}  // namespace

std::string_view leaf_name(std::string_view qualified) {
  size_t start = 0;
  size_t end = qualified.size();
  int depth = 0;
  for (size_t i = 0; i < qualified.size(); ++i) {
    const char character = qualified[i];
    if (character > '>') continue;
    if (character == '<' && depth == 0) end = i;
    if (character == '<' || character == '(') ++depth;
    // The arrow of a Rust function closes nothing.
    if ((character == '>' && (i == 0 || qualified[i - 1] != '-')) || character == ')') --depth;
    if (character == ':' && depth == 0) {
      start = i + 1;
      end = qualified.size();
    }
  }
  return trimmed(qualified.substr(start, end - start));
}

std::string without_keywords(std::string_view spelled) {
  std::string name;
  name.reserve(spelled.size());
  for (size_t space = 0; (space = spelled.find(' ')) != std::string_view::npos;
       spelled.remove_prefix(space + 1)) {
    size_t word = space;
    while (word > 0 && is_identifier_char(spelled[word - 1])) --word;
    name.append(
        spelled.substr(0, is_keyword(spelled.substr(word, space - word)) ? word : space + 1));
  }
  return name.append(spelled);
}

std::string_view library_version(std::string_view name) {
  const std::string_view scopes = name.substr(0, name.find('<'));
  for (const std::string_view version : kVersions) {
    const size_t at = scopes.find(version);
    if (at != std::string_view::npos && scopes.substr(at + version.size()).starts_with("::"))
      return version;
  }
  return {};
}

std::string library_versions(std::string_view name) {
  std::string versions;
  for (const std::string_view token : split(name)) {
    if (std::ranges::count(kVersions, token) > 0) versions += token;
  }
  return versions;
}

std::string canonical_name(std::string_view name) {
  if (std::ranges::all_of(name, is_identifier_char)) return std::string(name);
  std::string joined;
  joined.reserve(name.size());
  for (const std::string_view& token : normalised(name)) {
    if (!joined.empty() && is_identifier_char(joined.back()) && is_word(token)) joined += ' ';
    joined += token;
  }
  const std::string_view version = library_version(name);
  return version.empty() ? joined : joined.append("@").append(version);
}

std::string with_arguments_replaced(std::string_view name,
                                    const std::function<std::string(const std::string&)>& replace) {
  const auto is_part = [](char letter) { return is_identifier_char(letter) || letter == ':'; };
  std::string result(name.substr(0, name.find('<')));
  for (name.remove_prefix(result.size()); !name.empty();) {
    const size_t length = std::ranges::find_if_not(name, is_part) - name.begin();
    const std::string word(name.substr(0, std::max<size_t>(length, 1)));
    name.remove_prefix(word.size());
    const bool is_name = std::isalpha(static_cast<uint8_t>(word[0])) != 0 || word[0] == '_';
    result += is_name && !name.starts_with('<') ? replace(word) : word;
  }
  return result;
}

NameQuery::NameQuery(std::string_view typed)
    : typed_(std::make_shared<std::string>(typed)),
      tokens_(with_typedefs_expanded(normalised(*typed_))) {
  const Tokens raw = split(typed);
  is_tagged_ = raw.size() > 1 && is_keyword(raw[0]);
  text_ = trimmed(is_tagged_ ? trimmed(typed).substr(raw[0].size()) : typed);
  leaf_ = leaf_name(text_);
  is_rooted_ = !tokens_.empty() && tokens_[0] == "::";
  if (is_rooted_) tokens_.erase(tokens_.begin());
  could_be_type_ = !tokens_.empty() && is_word(tokens_[0]) && tokens_[0][0] != '$' &&
                   std::isdigit(static_cast<unsigned char>(tokens_[0][0])) == 0;
  int depth = 0;
  for (const std::string_view& token : tokens_) {
    if (depth == 0 && !is_word(token) && token != "::" && token != "<") could_be_type_ = false;
    is_glob_ |= token == "?" || (token == "*" && (depth == 0 || (&token)[-1] == "<"));
    depth += static_cast<int>(token == "<") - static_cast<int>(token == ">");
  }
  could_be_type_ &= depth == 0;
}

std::optional<unsigned> NameQuery::distance(std::string_view qualified) const {
  if (is_glob_) {
    for (const std::string_view form : {qualified, leaf_name(qualified)}) {
      if (fnmatch(text_.c_str(), std::string(form).c_str(), 0) == 0) return 0;
    }
    return std::nullopt;
  }
  if (qualified == text_) return 0;
  if (tokens_.empty()) return std::nullopt;
  return Matcher(tokens_, normalised(qualified)).distance(is_rooted_);
}

bool NameQuery::fits_without_inner_scopes(std::string_view qualified) const {
  return !tokens_.empty() && !is_rooted_ &&
         Matcher(tokens_, normalised(qualified)).distance(false, true);
}

std::string_view plain_function_name(std::string_view demangled) {
  size_t start = 0;
  for (size_t at = 0, depth = 0; at < demangled.size(); ++at) {
    const std::string_view rest = demangled.substr(at);
    if (depth == 0 && rest.starts_with("operator") &&
        !is_identifier_char(rest.size() > 8 ? rest[8] : 'x'))
      return demangled.substr(start, demangled.find('(', at + 9) - start);
    if (depth == 0 && rest.front() == '(' && !rest.starts_with("(anonymous"))
      return demangled.substr(start, at - start);
    if (std::string_view("<({[").contains(rest.front())) ++depth;
    if (std::string_view(">)}]").contains(rest.front()) && depth > 0) --depth;
    if (depth == 0 && rest.front() == ' ') start = at + 1;
  }
  return demangled;
}

}  // namespace padlens
