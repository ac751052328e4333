// A record's body in its source file, cut into the pieces that can be moved as wholes.
//
// This is no parser. It knows comments, literals, brackets, semicolons, access labels and
// preprocessor lines, and leaves it to the debug info to say which pieces declare fields.
#pragma once

#include <string_view>
#include <vector>

#include "model/type.h"

namespace padlens {

struct SourceToken {
  enum class Kind : uint8_t { kWord, kLiteral, kMark, kDirective };

  Kind kind = Kind::kMark;
  std::string_view text;
  uint32_t line = 0;
  size_t offset = 0;

  size_t end() const { return offset + text.size(); }
};

// Without comments. A preprocessor line is one token.
std::vector<SourceToken> tokens_of(std::string_view source);

// A declaration, an access label or a preprocessor line.
struct BodyPiece {
  std::span<const SourceToken> tokens;
  // Its text in the file, with the comments that belong to it. If it has its lines to itself, these
  // are whole lines.
  size_t begin = 0;
  size_t end = 0;
  bool has_own_lines = false;
  // These two hold from its end on. A piece may move only to where both are the same.
  Access access = Access::kPublic;
  unsigned block = 0;  // Each branch of an #if has a number of its own, and 0 is none.
};

struct RecordBody {
  BodyPiece opening;  // The brace.
  std::vector<BodyPiece> pieces;
};

// Of the record that is declared at `line`, and has a field at `field_line`. Fails with the reason
// if the text there is not that.
RecordBody body_of(std::string_view source, std::span<const SourceToken> tokens, const Type& record,
                   uint32_t line, uint32_t field_line);

}  // namespace padlens
