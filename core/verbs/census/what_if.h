// What the process would save if one record were smaller.
//
// Each record that holds the smaller one is laid out again by the target's rules, and each block is
// then asked of the allocator again. So a saving that only makes a hole, or that stays within a
// size class, comes out as nothing.
#pragma once

#include "verbs/census/batches.h"

namespace padlens {

class WhatIf {
 public:
  explicit WhatIf(const std::vector<Batch>& batches);

  // These two give the smaller record. Null if its layout cannot be reproduced.
  const Type* with_size(const Type& record, uint64_t size);
  const Type* with_members(const Type& record, std::vector<Member> members);
  // In bytes.
  uint64_t saving(const Type& record, const Type& smaller);

 private:
  const Type& replaced(const Type& outer, const Type& record, const Type& smaller);

  // For each record's name, the batches that have one at any depth.
  absl::flat_hash_map<std::string_view, std::vector<const Batch*>> batches_with_;
  absl::flat_hash_map<const Type*, const Type*> replacements_;
  std::deque<Type> types_;
};

}  // namespace padlens
