// Compares two records, member by member.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>

#include "verbs/diff/report.h"

namespace padlens {

class RecordComparer {
 public:
  RecordComparer(const Scan& before, const Scan& after) : scans_{&before, &after} {}

  // Nothing if they are alike, names of members included.
  std::optional<TypeChange> compare(const ScannedType& before, const ScannedType& after,
                                    unsigned depth = 0);

 private:
  bool is_retyped(const ScannedMember& before, const ScannedMember& after, unsigned depth);
  const ScannedType* record_named(size_t side, const std::string& name);

  std::array<const Scan*, 2> scans_;
  std::array<absl::flat_hash_map<std::string_view, const ScannedType*>, 2> by_name_;
  absl::flat_hash_map<std::pair<const ScannedType*, const ScannedType*>, bool> differs_;
};

bool has_only_new_names(const TypeChange& change);
// Of the smaller record's members, the share whose names the other has too.
double share_of_common_members(const ScannedType& left, const ScannedType& right);
// A change follows from others if the members are the same, in order, and only those of changed
// types differ in size.
std::vector<std::string> causes_of(const TypeChange& change, const std::set<std::string>& reshaped);

}  // namespace padlens
