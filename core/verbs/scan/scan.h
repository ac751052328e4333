// `scan`: every record of a program, ranked by waste. `diff` compares two such lists.
#pragma once

#include "target/program.h"
#include "verbs/scan/report.h"
#include "verbs/verb.h"

namespace padlens {

Verb scan_verb();

// The types point into `program`, which is filled from `paths`.
std::vector<ScannedType> scan_files(Program& program, const std::vector<std::string>& paths);
// From the text of a saved scan. `path` is only for messages.
std::vector<ScannedType> read_scan(std::string_view text, const std::string& path);

// Each pattern, and the record that it names if it is a typedef.
std::vector<NameQuery> name_queries(const std::vector<std::string>& patterns, Program& program);
// Keeps the types that have one of these names, and are declared under one of these paths. An empty
// list allows all.
void keep_matching(std::vector<ScannedType>& types, const std::vector<NameQuery>& names,
                   const std::vector<std::string>& sources);

}  // namespace padlens
