// The whole tree of members with their values, and the masks: what `show --json` prints.
#pragma once

#include "verbs/show/table.h"

namespace padlens {

struct MemberNode {
  std::string name;
  const Type* type = nullptr;
  Role role = Role::kField;
  BitRange range;
  std::optional<std::string> value;
  std::vector<MemberNode> members;
};

// An array has only its first element, unless `options.all`.
MemberNode member_tree(const Object& object, const ShowOptions& options, Progress& progress);

struct ObjectMasks {
  Mask padding;
  Mask unknown;
  // For a value only.
  std::vector<uint8_t> bytes;
  Mask unused;
  Mask unavailable;
};

ObjectMasks masks_of(const Object& object);

}  // namespace padlens
