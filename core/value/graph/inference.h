// Finds the types of blocks that no pointer proves.
//
// Blocks that hang from the same member under the same owners, beside the same tags, are a family.
// Those of a family that have one size, and are pointed to at one offset, are a group, and nearly
// always share a type. So a sample of each group is put to the jury. If that names a type, each
// block that bears it out gets it, and the walk goes on from there. The rest are tried again as a
// group of their own. A block with no type is left with the member that holds it.
#pragma once

#include "value/graph/jury.h"

namespace padlens {

class Inference final : public Guesser, private WalkTools {
 public:
  explicit Inference(const WalkTools& tools) : WalkTools(tools), jury_(tools) {}

  void add_untyped(const Lead& lead, const HeapBlock& block) override;
  void add_inner(const Lead& lead, const Shape& inner, const HeapBlock& block) override;
  // Judges the new blocks of one group. Returns false if there are none.
  bool judge_next(PointerFollower& pointers);
  std::vector<NearMiss> near_misses();

 private:
  struct Group;

  struct Family {
    std::vector<const Shape*> known_types;
    std::vector<Group*> unsolved;
    uint64_t count = 0;
  };

  struct Group {
    Site* site = nullptr;
    Family* family = nullptr;
    const Shape* inner = nullptr;
    uint64_t offset = 0;

    unsigned generation = 0;  // How often its blocks have failed to bear out a verdict.
    Group* rest = nullptr;

    std::vector<uint32_t> waiting;
    std::vector<uint64_t> owners;  // Of those that wait, where they may be arrays.
    std::vector<uint32_t> unsolved;
    Verdict verdict;
    uint64_t count = 0;
    uint64_t count_when_judged = 0;
    bool is_queued = false;
  };

  using FamilyKey = std::pair<const void*, uint64_t>;
  using GroupKey = std::tuple<const Site*, const Shape*, uint64_t, uint64_t, uint64_t>;

  Family& family_for(FamilyKey key);
  Group& group_for(const Lead& lead, const Shape* inner, uint64_t tag, const HeapBlock& block);
  void enqueue(Group& group);
  void add_to(Group& group, uint32_t block, uint64_t owner);
  void learn(Family& family, const Shape& type);
  bool is_open(const Group& group, const HeapBlock& block);
  void judge(Group& group);
  bool apply(const Group& group, const Lead& lead, const HeapBlock& block,
             PointerFollower& pointers);

  Jury jury_;
  std::deque<Family> families_;
  std::deque<Group> groups_;
  absl::flat_hash_map<FamilyKey, Family*> families_by_key_;
  absl::flat_hash_map<GroupKey, Group*> groups_by_key_;
  std::vector<Group*> this_round_;
  std::vector<Group*> next_round_;
};

}  // namespace padlens
