// What a scan keeps of a record's members, virtual functions and enums, for `diff` to compare.
#pragma once

#include "sources/type_source.h"
#include "verbs/scan/report.h"

namespace padlens {

// The name under which a scan lists the record in a type; empty if it has none.
std::string record_name(const Type& type);

// One of the words for ScannedMember::kind, as a constant. Empty for any other text.
std::string_view kind_named(std::string_view word);

// Those that have a name, and those that have none and are the type of a member.
std::vector<ScannedEnum> list_enums(const std::vector<FoundType>& named,
                                    std::span<const ScannedType> types);

}  // namespace padlens
