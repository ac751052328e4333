#include "verbs/reorder/record_text.h"

#include "model/type_name.h"
#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

using Tokens = std::span<const SourceToken>;
constexpr size_t kNowhere = std::string_view::npos;

size_t past(std::string_view source, std::string_view closer, size_t from) {
  const size_t at = source.find(closer, from);
  return at == kNowhere ? source.size() : at + closer.size();
}

// Of the line that `at` is on, and of those that a backslash joins to it.
size_t end_of_joined_line(std::string_view source, size_t at) {
  while ((at = source.find('\n', at)) != kNowhere &&
         (source.substr(0, at).ends_with('\\') || source.substr(0, at).ends_with("\\\r")))
    ++at;
  return std::min(at, source.size());
}

size_t end_of_quotes(std::string_view source, size_t at) {
  const char quote = source[at++];
  for (; at < source.size() && source[at] != quote && source[at] != '\n'; ++at) {
    if (source[at] == '\\') ++at;
  }
  return at < source.size() && source[at] == quote ? at + 1 : std::min(at, source.size());
}

size_t end_of_directive(std::string_view source, size_t at) {
  size_t end = end_of_joined_line(source, at);
  while (at < end && !source.substr(at).starts_with("//")) {
    at = source.substr(at).starts_with("/*") ? past(source, "*/", at + 2)
         : source[at] == '"'                 ? end_of_quotes(source, at)
                                             : at + 1;
    if (at > end) end = end_of_joined_line(source, at);
  }
  return end;
}

size_t start_of_line(std::string_view source, size_t at) {
  return at == 0 ? 0 : source.rfind('\n', at - 1) + 1;
}

bool is_blank(std::string_view text) { return trimmed(text).empty(); }

// Past the comments that follow `at` on its line, and those below that are indented as far.
size_t end_of_trailing_comments(std::string_view source, size_t at) {
  size_t column = kNowhere;
  while (true) {
    size_t next = std::min(source.find_first_not_of(" \t\r", at), source.size());
    if (source.substr(next).starts_with('\n')) {
      next = std::min(source.find_first_not_of(" \t", next + 1), source.size());
      // Doxygen marks a comment that is about what comes before it.
      const bool points_back = is_one_of(source.substr(next, 4), "///<", "//!<", "/**<", "/*!<");
      if (!points_back && next - start_of_line(source, next) < column) return at;
      if (points_back) column = kNowhere;
    }
    if (!source.substr(next).starts_with("//") && !source.substr(next).starts_with("/*")) return at;
    if (!is_blank(source.substr(start_of_line(source, next), next - start_of_line(source, next))))
      column = std::min(column, next - start_of_line(source, next));
    at = source[next + 1] == '/' ? end_of_joined_line(source, next) : past(source, "*/", next + 2);
  }
}

// The comment lines right above `at` belong to it. They start no earlier than `floor`, and only
// comments lie between the two.
size_t start_of_leading_comments(std::string_view source, size_t floor, size_t at) {
  size_t start = kNowhere;
  while (floor < at) {
    const size_t next = source.find_first_not_of(" \t\r\n", floor);
    if (std::ranges::count(source.substr(floor, next - floor), '\n') > 1 ||
        (floor == start_of_line(source, floor) &&
         source.substr(floor, next - floor).contains('\n')))
      start = kNowhere;
    if (next >= at) break;
    if (start == kNowhere) start = next;
    floor =
        source[next + 1] == '/' ? end_of_joined_line(source, next) : past(source, "*/", next + 2);
    // Doxygen's marks for a group of members stay where they are.
    const std::string_view comment = source.substr(next, floor - next);
    if (comment.contains("@{") || comment.contains("@}")) start = kNowhere;
  }
  return std::min(start, at);
}

// A comment above a run of declarations may be the heading of them all, and then stays. It is the
// first one's own if the next has a comment above it too, or a blank line.
bool heads_a_group(std::string_view source, const BodyPiece& piece, const BodyPiece* next) {
  return next != nullptr && next->tokens.front().kind != SourceToken::Kind::kDirective &&
         next->tokens.back().text == ";" &&
         is_blank(source.substr(piece.end, next->tokens.front().offset - piece.end)) &&
         std::ranges::count(source.substr(piece.end, next->tokens.front().offset - piece.end),
                            '\n') <= (piece.has_own_lines ? 0 : 1);
}

// A name that could be a plain word of the comment does not count.
bool mentions_declared_name(std::string_view comment, const BodyPiece& piece) {
  const auto end = std::ranges::find_if(piece.tokens, [](const SourceToken& token) {
    return is_one_of(token.text, ";", "=", "[", "{");
  });
  if (end == piece.tokens.begin()) return false;
  const std::string_view name = end[-1].text;
  return name.find_first_of("_ABCDEFGHIJKLMNOPQRSTUVWXYZ") != kNowhere && comment.contains(name);
}

void find_extents(std::string_view source, RecordBody& body) {
  size_t floor = body.opening.tokens.front().offset;
  const auto measure = [&](BodyPiece& piece) {
    piece.begin = piece.tokens.front().offset;
    piece.end = end_of_trailing_comments(source, piece.tokens.back().end());
    const size_t line_end = past(source, "\n", piece.end);
    piece.has_own_lines = is_blank(source.substr(piece.end, line_end - piece.end));
    if (piece.has_own_lines) piece.end = line_end;
  };
  measure(body.opening);
  for (BodyPiece& piece : body.pieces) measure(piece);
  floor = body.opening.end;
  for (BodyPiece& piece : body.pieces) {
    const BodyPiece* next = &piece != &body.pieces.back() ? &piece + 1 : nullptr;
    const size_t comments = start_of_leading_comments(source, floor, piece.begin);
    const bool is_documentation = is_one_of(source.substr(comments, 3), "///", "/**", "//!", "/*!");
    const bool names_it =
        mentions_declared_name(source.substr(comments, piece.begin - comments), piece);
    if (is_documentation || names_it || comments >= start_of_line(source, piece.begin) ||
        !heads_a_group(source, piece, next))
      piece.begin = comments;
    const size_t line_start = start_of_line(source, piece.begin);
    if (piece.has_own_lines && line_start >= floor &&
        is_blank(source.substr(line_start, piece.begin - line_start))) {
      piece.begin = line_start;
    } else {
      piece.has_own_lines = false;
      piece.end = piece.begin + trimmed(source.substr(piece.begin, piece.end - piece.begin)).size();
    }
    floor = piece.end;
  }
}

int depth_change(const SourceToken& token) {
  if (token.kind != SourceToken::Kind::kMark) return 0;
  return is_one_of(token.text, "{", "(", "[") ? 1 : is_one_of(token.text, "}", ")", "]") ? -1 : 0;
}

// The length of an access label, with any word that Qt adds to it. Zero if there is none.
size_t label_length(Tokens rest) {
  if (rest.size() < 3 || !is_one_of(rest[0].text, "public", "protected", "private")) return 0;
  return rest[1].text == ":"                                                  ? 2
         : rest[2].text == ":" && is_one_of(rest[1].text, "slots", "Q_SLOTS") ? 3
                                                                              : 0;
}

// A declaration ends at a semicolon, or with the body of a function.
size_t piece_length(Tokens rest) {
  if (rest.front().kind == SourceToken::Kind::kDirective) return 1;
  if (const size_t length = label_length(rest); length != 0) return length;
  int depth = 0;
  bool has_parentheses = false;
  bool is_type = false;
  for (size_t i = 0; i < rest.size(); ++i) {
    const std::string_view text = rest[i].text;
    if (depth == 0 && i > 0 &&
        (text == "}" || (label_length(rest.subspan(i)) != 0 && rest[i - 1].text != ":")))
      return i;
    if (depth == 0 && text == "(") has_parentheses = true;
    // `struct {` and `struct Name {` define a type, where `struct Name f() {` does not.
    if (depth == 0 && is_one_of(text, "struct", "class", "union", "enum")) is_type = true;
    if (depth == 0 && text == "{" && i > 0 &&
        is_one_of(rest[i - 1].text, ")", "const", "noexcept", "override") &&
        (i < 2 || rest[i - 2].text != ")"))
      is_type = false;
    depth += depth_change(rest[i]);
    const bool goes_on =
        i + 1 < rest.size() && is_one_of(rest[i + 1].text, ";", ",", "{", "(", ")");
    if (depth == 0 && (text == ";" || (text == "}" && has_parentheses && !is_type && !goes_on)))
      return i + 1;
  }
  return rest.size();
}

// Numbers the stretches of a body that the preprocessor may treat differently.
class Blocks {
 public:
  unsigned current() const { return open_.back(); }

  void read(std::string_view directive) {
    directive = trimmed(directive.substr(1));
    const bool is_closing = directive.starts_with("el") || directive.starts_with("endif");
    if (is_closing && open_.size() == 1) fail("an #if around its body ends inside it.");
    if (directive.starts_with("if")) {
      open_.push_back(++count_);
    } else if (directive.starts_with("endif")) {
      open_.pop_back();
    } else if (!directive.starts_with("define")) {
      // Nothing is moved across a #pragma, an #include or an #undef either.
      open_.back() = ++count_;
    }
  }

 private:
  std::vector<unsigned> open_ = {0};
  unsigned count_ = 0;
};

// The index of the brace that opens the record's body, and that of its keyword.
std::pair<size_t, size_t> find_opening(Tokens tokens, const Type& record, uint32_t line,
                                       uint32_t field_line) {
  const auto is_keyword = [](const SourceToken& token) {
    return is_one_of(token.text, "struct", "class");
  };
  const auto first = static_cast<size_t>(
      std::ranges::lower_bound(tokens, line, {}, &SourceToken::line) - tokens.begin());
  for (size_t brace = first; brace < tokens.size() && tokens[brace].line <= field_line; ++brace) {
    if (tokens[brace].text != "{") continue;
    size_t start = brace;
    while (start > 0 && !is_one_of(tokens[start - 1].text, ";", "{", "}")) --start;
    const Tokens head = tokens.subspan(start, brace - start);
    const auto keyword = std::ranges::find_last_if(head, is_keyword);
    if (!keyword.empty() && keyword.front().line <= line &&
        (record.is_anonymous ||
         std::ranges::contains(keyword, leaf_name(record.name), &SourceToken::text)))
      return {brace, keyword.data() - tokens.data()};
  }
  fail(
      "line {} does not begin its definition. The file has changed since the build, or a macro "
      "writes the record.",
      line);
}

}  // namespace

std::vector<SourceToken> tokens_of(std::string_view source) {
  using enum SourceToken::Kind;
  std::vector<SourceToken> tokens;
  uint32_t line = 1;
  for (size_t at = source.starts_with("\xef\xbb\xbf") ? 3 : 0, end = 0; at < source.size();
       at = end) {
    const std::string_view rest = source.substr(at);
    std::optional<SourceToken::Kind> kind = kMark;
    end = at + (rest.starts_with("::") ? 2 : 1);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      kind.reset();
      end = rest[1] == '/' ? end_of_joined_line(source, at) : past(source, "*/", at + 2);
    } else if (static_cast<uint8_t>(rest[0]) <= ' ' || rest[0] == '\\') {
      kind.reset();
    } else if (rest[0] == '#' && (tokens.empty() || tokens.back().line < line)) {
      kind = kDirective;
      end = end_of_directive(source, at);
    } else if (rest[0] == '"' || rest[0] == '\'') {
      kind = kLiteral;
      const bool is_raw = rest[0] == '"' && !tokens.empty() && tokens.back().end() == at &&
                          is_one_of(tokens.back().text, "R", "LR", "uR", "UR", "u8R");
      end = is_raw ? past(source, fmt::format("){}\"", rest.substr(1, rest.find('(') - 1)), at)
                   : end_of_quotes(source, at);
    } else if (is_identifier_char(rest[0])) {
      kind = rest[0] >= '0' && rest[0] <= '9' ? kLiteral : kWord;
      while (end < source.size() &&
             (is_identifier_char(source[end]) || (kind == kLiteral && source[end] == '\'')))
        ++end;
    }
    if (kind) tokens.push_back({*kind, source.substr(at, end - at), line, at});
    line += std::ranges::count(source.substr(at, end - at), '\n');
  }
  return tokens;
}

RecordBody body_of(std::string_view source, Tokens tokens, const Type& record, uint32_t line,
                   uint32_t field_line) {
  const auto [brace, keyword] = find_opening(tokens, record, line, field_line);
  Access access = tokens[keyword].text == "class" ? Access::kPrivate : Access::kPublic;
  RecordBody body{.opening = {.tokens = tokens.subspan(brace, 1), .access = access}};
  Blocks blocks;
  for (Tokens rest = tokens.subspan(brace + 1); rest.empty() || rest.front().text != "}";) {
    if (rest.empty()) fail("its braces do not close, as where an #if chooses between two of them.");
    const Tokens piece = rest.first(piece_length(rest));
    if (piece.front().kind == SourceToken::Kind::kDirective) blocks.read(piece.front().text);
    if (label_length(rest) != 0)
      access = rest[0].text == "public"    ? Access::kPublic
               : rest[0].text == "private" ? Access::kPrivate
                                           : Access::kProtected;
    // A declaration may have preprocessor lines inside it.
    for (const SourceToken& token : piece.subspan(1)) {
      if (token.kind == SourceToken::Kind::kDirective &&
          !trimmed(token.text.substr(1)).starts_with("undef"))
        blocks.read(token.text);
    }
    body.pieces.push_back({.tokens = piece, .access = access, .block = blocks.current()});
    rest = rest.subspan(piece.size());
  }
  find_extents(source, body);
  return body;
}

}  // namespace padlens
