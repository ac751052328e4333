// `scan`: every record of a program, ranked by waste. `diff` compares two such lists.
#pragma once

#include "target/program.h"
#include "verbs/scan/report.h"
#include "verbs/verb.h"

namespace padlens {

Verb scan_verb();

// The types point into `program`, which is filled from `paths`.
Scan scan_files(Program& program, const std::vector<std::string>& paths);
// From the text of a saved scan. `path` is only for messages.
Scan read_scan(std::string_view text, const std::string& path);

// ScannedMember::kind for a type that is spelled so. Empty if that takes a typedef of the
// program's.
std::string_view kind_by_spelling(std::string_view type);

// Each pattern, and the record that it names if it is a typedef.
std::vector<NameQuery> name_queries(const std::vector<std::string>& patterns, Program& program);
// Allows what has one of the names, and is declared under one of the paths. An empty list allows
// all.
struct ScanFilter {
  std::vector<NameQuery> names;
  std::vector<std::string> sources;

  bool is_empty() const { return names.empty() && sources.empty(); }
  bool allows(const ScannedType& type) const;
  bool allows(const std::string& name, const SourceLine& place) const;
};

}  // namespace padlens
