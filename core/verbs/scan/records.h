// Every record of a program as plain data, which a saved scan holds too.
#pragma once

#include <optional>

#include "sources/debug_info.h"

namespace padlens {

struct ScannedMember {
  std::string name;
  std::string type;
  BitRange range;
  // The named record that it holds by value, if any.
  std::string record;
  std::optional<uint64_t> stride;  // Of an array.
  // Of a record that has no name, and so no entry of its own; offsets count from the outer one.
  std::vector<ScannedMember> inner;
};

struct ScannedType {
  std::string name;
  std::string canonical;
  std::vector<std::string> aliases;
  std::string kind;
  uint64_t size = 0;
  uint32_t align = 1;
  Bits padding;
  Bits unknown;
  std::optional<uint64_t> best_size;
  SourceLine place;
  bool has_namesake = false;
  // A saved scan has members in place of a type.
  const Type* type = nullptr;
  std::vector<ScannedMember> saved_members;

  // Made on each call, as a ranking needs none.
  std::vector<ScannedMember> members() const;
  uint64_t saving() const { return size - best_size.value_or(size); }
  bool is_system() const;
};

// The name under which a scan lists the record in a type; empty if it has none.
std::string record_name(const Type& type);
// Each distinct record once, with no best size yet.
std::vector<ScannedType> list_records(std::vector<FoundType> records);
// Finds the best sizes, and puts the largest saving first.
void rank_by_saving(std::vector<ScannedType>& types, Progress& progress);
// Whether `type` holds `part` by value, at any depth.
bool holds(const Type& type, const NameQuery& part);
bool matches_source(const std::string& file, const std::string& pattern);

}  // namespace padlens
