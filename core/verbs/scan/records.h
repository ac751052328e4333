// Turns a program's types into the entries of a scan, and ranks them.
#pragma once

#include "abi/common_prefix.h"
#include "sources/type_source.h"
#include "support/progress.h"
#include "verbs/scan/report.h"

namespace padlens {

// Each distinct record once, with no best size yet.
std::vector<ScannedType> list_records(std::vector<FoundType> records);
// Finds the best sizes, and puts the largest saving first.
void rank_by_saving(std::vector<ScannedType>& types, const CommonPrefixes& prefixes,
                    Progress& progress);
bool matches_source(const std::string& file, const std::string& pattern);

bool matches_name(const ScannedType& type, const std::vector<NameQuery>& queries);

}  // namespace padlens
