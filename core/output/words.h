// How amounts, offsets and places in source are written in every report.
#pragma once

#include <string>

#include "model/holders.h"
#include "output/page.h"
#include "support/text.h"
#include "value/stdlib/names.h"

namespace padlens {

// "16 bytes and 5 bits".
std::string amount_text(Bits amount);
// "812 B", "18.2 MB": three digits, in powers of 1000.
std::string size_text(uint64_t bytes);
// "16" for whole bytes, else "16:3".
std::string offset_text(Bits offset);
// "file.h:12", without the folders.
std::string short_place(const SourceLine& place);

// A type's short name. If that is too long for a line, its innermost template arguments are left
// out.
std::string type_text(std::string_view name, const Page& page, Scopes scopes = Scopes::kKeep);
inline std::string type_text(const Type& type, const Page& page, Scopes scopes = Scopes::kKeep) {
  return type_text(users_name(type), page, scopes);
}

}  // namespace padlens
