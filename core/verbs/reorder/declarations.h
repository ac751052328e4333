// Holds the text of a record against its debug info: which piece declares which fields, and whether
// the file still says what was compiled.
#pragma once

#include "verbs/reorder/record_text.h"

namespace padlens {

struct Declaration {
  std::vector<size_t> members;  // Indices into the record's. Empty if it declares no field.
  std::string why_fixed;        // Not empty if the piece cannot be moved safely.
};

// One for each piece. Fails with the reason where the two disagree. If the file may have been
// edited since the build, nothing is put down to a macro.
std::vector<Declaration> match_declarations(const RecordBody& body, const Type& record,
                                            std::span<const SourceLine> field_places,
                                            bool may_be_edited);

// Whether `later` uses a name that `earlier` may declare, and so must stay behind it.
bool depends_on(const BodyPiece& later, const BodyPiece& earlier, const Declaration& declared,
                const Record& record);

}  // namespace padlens
