// What a scan keeps of a record's members, virtual functions and enums, for `diff` to compare.
#pragma once

#include "sources/type_source.h"
#include "verbs/scan/report.h"

namespace padlens {

// The name under which a scan lists the record in a type; empty if it has none.
std::string record_name(const Type& type);

// One of the words for ScannedMember::kind, as a constant. Empty for any other text.
std::string_view kind_named(std::string_view word);
// The kind of a type that is spelled so. Empty if that takes a typedef of the program's.
std::string_view kind_by_spelling(std::string_view type);

// Those that have a name, and those that have none and are the type of a member.
std::vector<ScannedEnum> list_enums(const std::vector<FoundType>& named,
                                    std::span<const ScannedType> types);

}  // namespace padlens
