// Finds who holds the blocks that no declared pointer leads to.
//
// Every word that the program can still reach is taken for a pointer, as a garbage collector with
// no types would do. A block that even this does not reach is lost. Most words lead nowhere near a
// block that is still unclaimed, and a small bitmap says so at once.
#pragma once

#include "value/graph/pointers.h"

namespace padlens {

// Memory outside the heap's blocks that may hold pointers.
struct RootRange {
  enum class Kind : uint8_t { kGlobals, kMapping, kStack };

  Kind kind = Kind::kGlobals;
  AddressRange range;
  uint64_t thread = 0;
};

class Sweep : private WalkTools {
 public:
  Sweep(const WalkTools& tools, PointerFollower& pointers, AddressSpace& space, Program& program,
        const std::vector<Root>& roots)
      : WalkTools(tools), pointers_(pointers), space_(space), program_(program), roots_(roots) {}

  // The blocks that get their first label after this wait for `sweep_next`.
  void start();
  // Sweeps every block that has a label.
  void sweep_heap();
  bool sweep_next();
  void sweep(const RootRange& root);
  void sweep_registers(const ThreadStack& thread);
  // Finds the objects in a block of no known type that a vtable pointer gives away.
  void search_vtables(const HeapBlock& block);
  const absl::flat_hash_set<uint32_t>& stack_holders() const { return stack_holders_; }

 private:
  template <typename Visit>
  void for_each_word(AddressRange range, const Visit& visit);
  bool may_lead_to_unclaimed(uint64_t word) const {
    const uint64_t index = (word >> kPieceShift) % kFilterBits;
    return (filter_[index / 64] >> (index % 64) & 1) != 0;
  }
  std::optional<HeapBlock> unclaimed_block(uint64_t word);
  void sweep(const HeapBlock& block);
  Site& site_in(const HeapBlock& block, uint64_t address);
  Site& site_at(const RootRange& root, uint64_t address, const HeapBlock& target);
  Site& site_for(Origin origin, bool can_take_hint);
  Site& site_on_stack(const std::string& name);

  static constexpr unsigned kPieceShift = 7;
  static constexpr uint64_t kFilterBits = 1 << 21;

  PointerFollower& pointers_;
  AddressSpace& space_;
  Program& program_;
  const std::vector<Root>& roots_;
  std::vector<uint64_t> filter_;
  std::vector<uint32_t>* new_blocks_ = nullptr;
  std::deque<Site> sites_;
  absl::flat_hash_map<std::pair<Origin, bool>, Site*> sites_by_origin_;
  absl::flat_hash_map<std::tuple<uint32_t, const Shape*, uint64_t>, Site*> sites_by_member_;
  std::vector<const Root*> variables_;
  absl::flat_hash_set<uint32_t> stack_holders_;
  absl::flat_hash_set<uint32_t> foreign_holders_;
};

// The writable memory that is neither the allocator's nor a dead part of a stack.
std::vector<RootRange> root_ranges(AddressSpace& space, Program& program, const Heap& heap,
                                   const std::vector<ThreadStack>& threads);
// The name under which a member is the holder of a block, such as "node.parent_and_colour".
std::string holder_name(const Type& record, uint64_t offset);

}  // namespace padlens
