// The program's own records, by their sizes and by what they hold: the types that inference tries.
// The debug info is read whole for this, and only when the first question comes.
#pragma once

#include "target/program.h"
#include "value/graph/shape.h"

namespace padlens {

class RecordIndex {
 public:
  RecordIndex(Program& program, Shapes& shapes) : program_(program), shapes_(shapes) {}

  // Those whose size lies between the two, or at one of them.
  std::span<const Type* const> of_size(uint64_t least, uint64_t most);
  const std::vector<const Type*>& with_tails();

  struct Outer {
    const Type* type;
    uint64_t offset;
  };
  // Each record that has this one as a base or a member, or that starts with its members.
  const std::vector<Outer>& around(const Shape& inner);

 private:
  void load();

  Program& program_;
  Shapes& shapes_;
  bool is_loaded_ = false;
  std::vector<const Type*> by_size_;
  std::vector<const Type*> with_tails_;
  absl::flat_hash_map<std::string_view, std::vector<Outer>> by_member_type_;
  absl::flat_hash_map<std::string_view, std::vector<const Type*>> by_first_member_;
  std::map<const Shape*, std::vector<Outer>> around_;
};

}  // namespace padlens
