#include "verbs/reorder/declarations.h"

#include <ranges>

#include "model/holders.h"
#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

bool has_token(const BodyPiece& piece, std::string_view text) {
  return std::ranges::contains(piece.tokens, text, &SourceToken::text);
}

bool is_builtin_word(std::string_view word) {
  return is_one_of(word, "char", "short", "int", "long", "float", "double", "signed", "unsigned",
                   "void", "bool");
}

// A declared name stands outside any braces, before the end of a declarator.
bool declares_at(const BodyPiece& piece, const std::string& name, uint32_t line) {
  int depth = 0;
  for (const SourceToken& token : piece.tokens) {
    const bool begins_initialisers = depth == 0 && token.text == ":" &&
                                     &token != piece.tokens.data() &&
                                     is_one_of((&token)[-1].text, ")", "noexcept");
    if (begins_initialisers) break;
    depth += static_cast<int>(token.text == "{") - static_cast<int>(token.text == "}");
    if (name.empty() ? depth <= 1 && is_one_of(token.text, "struct", "union", "{") &&
                           token.line == line && has_token(piece, "{")
                     : depth == 0 && token.text == name && token.line == line &&
                           &token != &piece.tokens.back() &&
                           !is_one_of((&token)[1].text, "(", "*", "::", "&"))
      return true;
  }
  return false;
}

// Whether the text has the type's words, its stars, its plain bounds and its width.
bool spells_type_of(const BodyPiece& piece, const Member& field, bool is_alone) {
  const std::string spelled = field.type->spelled_before + field.type->spelled_after;
  if (field.type->innermost().is_anonymous || spelled.contains('(') || spelled.contains('<'))
    return true;
  const std::vector<SourceToken> wanted = tokens_of(spelled);
  std::string written_words;
  std::string wanted_words;
  std::vector<std::string_view> bounds;
  size_t stars = 0;
  for (const SourceToken& token : piece.tokens) {
    if (is_one_of(token.text, "=", "{", "(")) break;
    if (is_builtin_word(token.text)) written_words += fmt::format("{} ", token.text);
    if (token.text == "*") ++stars;
    if (token.kind == SourceToken::Kind::kLiteral && is_one_of((&token)[-1].text, "[", ":") &&
        is_one_of((&token)[1].text, "]", ";"))
      bounds.push_back(token.text);
  }
  for (const SourceToken& token : wanted) {
    const bool is_last_name = token.kind == SourceToken::Kind::kWord &&
                              (&token == &wanted.back() || (&token)[1].text != "::");
    if (is_builtin_word(token.text) || token.text == "_Bool") {
      wanted_words += fmt::format("{} ", token.text == "_Bool" ? "bool" : token.text);
    } else if (is_last_name &&
               !is_one_of(token.text, "struct", "union", "enum", "const", "volatile") &&
               !has_token(piece, token.text)) {
      return false;
    }
  }
  const auto is_recorded = [&](std::string_view bound) {
    return parse_number(bound) == field.size.count() ||
           spelled.contains(fmt::format("[{}]", parse_number(bound).value_or(0)));
  };
  if (has_token(piece, "_Bool")) written_words += "bool ";
  return canonical_name(written_words) == canonical_name(wanted_words) &&
         (!is_alone || (std::ranges::all_of(bounds, is_recorded) &&
                        (stars != 0 && !spelled.contains('[')) ==
                            (spelled.contains('*') && !spelled.contains('['))));
}

// Such a piece can only declare a field.
bool looks_like_field(const BodyPiece& piece) {
  const auto has = [&](auto... words) { return (has_token(piece, words) || ...); };
  return piece.tokens.size() > 2 && piece.tokens.back().text == ";" &&
         !has("(", "{", "static", "typedef", "using", "friend", "template", ":") &&
         !(piece.tokens.size() == 3 && has("struct", "class", "union", "enum")) && !has("enum");
}

// The piece that a field without its name in the text must come from.
size_t piece_at(const RecordBody& body, size_t first, uint32_t line) {
  while (first < body.pieces.size() && body.pieces[first].tokens.back().line < line) ++first;
  return first < body.pieces.size() && body.pieces[first].tokens.front().line <= line
             ? first
             : body.pieces.size();
}

}  // namespace

std::vector<Declaration> match_declarations(const RecordBody& body, const Type& record,
                                            std::span<const SourceLine> field_places,
                                            bool may_be_edited) {
  const std::vector<Member>& members = record.record->members;
  std::vector<Declaration> declarations(body.pieces.size());
  size_t current = 0;
  for (size_t index = 0; index < members.size(); ++index) {
    const Member& field = members[index];
    if (!field.is_field()) continue;
    const uint32_t line = field_places.front().line;
    field_places = field_places.subspan(1);
    size_t found = current;
    while (found < body.pieces.size() &&
           (!declares_at(body.pieces[found], field.name, line) ||
            (field.name.empty() && !declarations[found].members.empty())))
      ++found;
    const bool is_from_macro = found == body.pieces.size();
    if (is_from_macro) found = piece_at(body, current, line);
    if (found == body.pieces.size() || (is_from_macro && may_be_edited))
      fail("line {} does not declare {}, so the file no longer matches the build.", line,
           label_of(field));
    if (body.pieces[found].access != field.access && record.record->is_cxx())
      fail("the access of {} in the file is not the one that was compiled.", label_of(field));
    if (is_from_macro)
      declarations[found].why_fixed = fmt::format("a macro declares {}", label_of(field));
    if (field.unnamed_before)
      declarations[found].why_fixed =
          fmt::format("{} follows an unnamed bit-field", label_of(field));
    declarations[found].members.push_back(index);
    current = found;
  }
  for (const auto& [piece, declared] : std::views::zip(body.pieces, declarations)) {
    const uint32_t line = piece.tokens.front().line;
    if (declared.members.empty() && piece.block == 0 && looks_like_field(piece))
      fail(
          "line {} declares a member that the build does not have, so the file no longer matches "
          "it.",
          line);
    const bool has_unnamed_field = has_token(piece, ":") && piece.tokens.back().text == ";" &&
                                   !has_token(piece, "(") && !has_token(piece, "{") &&
                                   !has_token(piece, "enum") && !has_token(piece, "static") &&
                                   declared.members.empty();
    if (has_unnamed_field && piece.block == 0)
      fail(
          "line {} has an unnamed bit-field, whose effect in another order the debug info cannot "
          "tell.",
          line);
    for (const size_t index : declared.members) {
      if (may_be_edited && !spells_type_of(piece, members[index], declared.members.size() == 1))
        fail("line {} does not give {} the type {}, and the file is newer than the build.", line,
             label_of(members[index]), members[index].type->name);
    }
    if (!declared.members.empty() &&
        std::ranges::contains(piece.tokens, SourceToken::Kind::kDirective, &SourceToken::kind))
      declared.why_fixed = fmt::format("{} has a preprocessor line inside",
                                       label_of(members[declared.members.front()]));
  }
  return declarations;
}

bool depends_on(const BodyPiece& later, const BodyPiece& earlier, const Declaration& declared,
                const Record& record) {
  const auto is_used = [&](std::string_view name) { return has_token(later, name); };
  if (std::ranges::any_of(declared.members,
                          [&](size_t index) { return is_used(record.members[index].name); }))
    return true;
  if (earlier.tokens.front().kind == SourceToken::Kind::kDirective) {
    const std::vector<SourceToken> words = tokens_of(earlier.tokens.front().text.substr(1));
    return words.size() > 1 && words[0].text == "define" && is_used(words[1].text);
  }
  const auto has = [&](auto... words) { return (has_token(earlier, words) || ...); };
  const bool names_more = has("struct", "class", "union", "enum")
                              ? has("{") || declared.members.empty()
                              : has("typedef", "using", "static", "constexpr");
  // A macro in a bound or a width may stand for any constant.
  const auto may_be_macro = [&](const SourceToken& token) {
    return token.kind == SourceToken::Kind::kWord && token.text.front() <= 'Z' &&
           &token != later.tokens.data() && is_one_of((&token)[-1].text, "[", ":", "<", "+", "*");
  };
  if (names_more && has("enum", "const", "constexpr") &&
      std::ranges::any_of(later.tokens, may_be_macro))
    return true;
  return names_more && std::ranges::any_of(earlier.tokens, [&](const SourceToken& token) {
           const bool may_be_new =
               token.kind == SourceToken::Kind::kWord && !is_builtin_word(token.text) &&
               !token.text.ends_with("_t") &&
               !is_one_of(token.text, "struct", "class", "union", "enum", "const", "static", "std");
           const bool is_typedef_name =
               &token + 1 == &earlier.tokens.back() ||
               (&token != &earlier.tokens.back() && (&token)[1].text == "=");
           return (may_be_new || (token.kind == SourceToken::Kind::kWord && is_typedef_name)) &&
                  is_used(token.text);
         });
}

}  // namespace padlens
