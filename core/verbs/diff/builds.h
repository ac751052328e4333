// What changed in the layouts between two scans.
#pragma once

#include "verbs/scan/records.h"

namespace padlens {

struct MemberChange {
  std::string what;  // "added", "removed", "moved", "resized" or "reshaped".
  std::string name;
  std::optional<BitRange> before;
  std::optional<BitRange> after;
  // Of an array whose elements changed in size: the old size and the new.
  std::optional<std::pair<uint64_t, uint64_t>> strides;
};

struct TypeChange {
  const ScannedType* before = nullptr;
  const ScannedType* after = nullptr;
  std::vector<MemberChange> members;
  std::vector<BitRange> new_holes;
  // The changed types that explain all of this change; empty for a root cause.
  std::vector<std::string> caused_by;
};

struct ScanDiff {
  std::vector<TypeChange> changes;  // Root causes first.
  std::vector<const ScannedType*> added;
  std::vector<const ScannedType*> removed;
};

ScanDiff diff_scans(const std::vector<ScannedType>& before, const std::vector<ScannedType>& after);

}  // namespace padlens
