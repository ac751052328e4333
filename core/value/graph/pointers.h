// What a typed pointer proves of the block that it leads to.
//
// A pointer to the start of a block of just its type's size class proves the block at once. Any
// other may lead to an array, to a header, to a member of something larger or into a pool. Those
// wait until no sure pointer is left, so that the outer object wins whichever pointer came first.
#pragma once

#include "value/graph/lengths.h"
#include "value/graph/record_index.h"
#include "value/graph/vtable_index.h"

namespace padlens {

// A pointer, and the object that it was found in.
struct Lead {
  uint64_t pointer = 0;
  Site* site = nullptr;
  uint64_t owner = 0;
};

// Whether a block has more room than an object and some data of its own are likely to take.
inline bool is_far_larger(const HeapBlock& block, const Shape& shape) {
  return block.size() > (4 * shape.size()) + 64;
}

// Takes the blocks that no pointer proves.
class Guesser {
 public:
  virtual ~Guesser() = default;
  // The pointer's type says nothing of the block.
  virtual void add_untyped(const Lead& lead, const HeapBlock& block) = 0;
  // The block has an `inner` where the pointer leads, and some records have one there.
  virtual void add_inner(const Lead& lead, const Shape& inner, const HeapBlock& block) = 0;
};

// What the parts of a walk share.
struct WalkTools {
  Memory& memory;
  const BlockList& blocks;
  Shapes& shapes;
  Claims& claims;
  VtableIndex& vtables;
  RecordIndex& records;
  Fit& fit;
  Lengths& lengths;
};

class PointerFollower : private WalkTools {
 public:
  PointerFollower(const WalkTools& tools, Guesser& guesser) : WalkTools(tools), guesser_(guesser) {}

  void follow(const Lead& lead);
  // For a word that may be no pointer at all, or that has no type to go by.
  void follow_untyped(const Lead& lead);
  // Returns the class of the object that a vtable pointer at this address belongs to, if any.
  const Shape* follow_vtable(uint64_t address, Site& site);
  // Takes up one of the pointers that had to wait. Returns false if there is none.
  bool settle_next();

  // Whether some record that has a `shape` at this offset would fit the block.
  bool has_room_for_outer(const Shape& shape, uint64_t offset, const HeapBlock& block);
  // Labels a block as one object, with as much of a tail as it has.
  void claim_object(const HeapBlock& block, const Shape& shape, uint64_t offset, Origin origin);
  // The same as an array, if it is one.
  bool claim_array(const Lead& lead, const Shape& shape, const HeapBlock& block, Origin origin);
  // What is left to say of a block once no record around the pointee has been found.
  void settle_as_declared(const Lead& lead, const Shape& shape, const HeapBlock& block);

 private:
  struct Waiting {
    Lead lead;
    const Shape* shape;
  };

  std::optional<HeapBlock> untagged(uint64_t& pointer, uint64_t alignment);
  void follow_object(const Lead& lead, const Shape& shape, const std::optional<HeapBlock>& block);
  void follow_plain(const Lead& lead, const HeapBlock& block);
  bool is_hint_for(const Lead& lead, const Shape& declared);
  bool is_alone(const Shape& shape, const HeapBlock& block);

  bool is_explained(const Lead& lead, const Shape& shape, const HeapBlock& block);
  bool displaces(const Shape& shape, const HeapBlock& block);
  void settle(const Lead& lead, const Shape& shape);
  void add_loose(const Lead& lead, const Shape& shape, const std::optional<HeapBlock>& block,
                 Evidence evidence = Evidence::kProved);

  Guesser& guesser_;
  // Those to the start of a block go first.
  std::deque<Waiting> at_starts_;
  std::deque<Waiting> inside_;
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> contests_;
};

}  // namespace padlens
