// What a walk of a process found: a label for each block of the heap, and the objects elsewhere.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "model/block_kinds.h"
#include "target/heap/heap.h"
#include "value/graph/roots.h"
#include "value/graph/shape.h"

namespace padlens {

// The way by which the walk came to an object. Holders are indexes into Population::holders.
struct Origin {
  static constexpr uint32_t kNobody = 0;

  uint32_t holder = kNobody;        // The member or the variable that leads there,
  uint32_t outer_holder = kNobody;  // and the one that leads to that.
  Evidence evidence = Evidence::kProved;
  bool is_reachable = true;

  bool operator==(const Origin&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Origin& origin) {  // NOLINT(*-identifier-naming)
    return Hash::combine(std::move(hash), origin.holder, origin.outer_holder, origin.evidence,
                         origin.is_reachable);
  }
};

// What a block is, and how that is known. Millions of blocks share a few thousand labels.
struct Label {
  const Shape* shape = nullptr;  // Null if the type is not known.
  Form form = Form::kUnknown;
  uint64_t offset = 0;  // Where in the block the first object is.
  Origin origin;
  uint32_t number = 0;
};

// Objects in a row.
struct Sighting {
  uint64_t address = 0;
  uint64_t count = 0;
  const Shape* shape = nullptr;
  Evidence evidence = Evidence::kProved;
  // What an optional or a variant holds, whose bytes are counted with that.
  bool is_inside_another = false;

  AddressRange range() const { return {address, address + (count * shape->size())}; }
};

// For each block, the number of its label and a count, in four bytes. The count is that of the
// elements, which for a single object are those of its flexible array.
class BlockMarks {
 public:
  static constexpr uint32_t kMostLabels = 1 << 20;

  void resize(size_t blocks);
  void prefetch(uint32_t block) const { __builtin_prefetch(&marks_[block]); }
  uint32_t label_of(uint32_t block) const { return marks_[block].label; }
  uint64_t count_of(uint32_t block) const {
    return marks_[block].count != kMany ? marks_[block].count : large_counts_.at(block);
  }
  void set(uint32_t block, uint32_t label, uint64_t count) {
    marks_[block] = {label, static_cast<uint32_t>(std::min(count, kMany))};
    if (count >= kMany) large_counts_[block] = count;
  }

 private:
  static constexpr uint64_t kMany = (1 << 12) - 1;

  struct Mark {
    uint32_t label : 20;
    uint32_t count : 12;
  };

  std::vector<Mark> marks_;
  absl::flat_hash_map<uint32_t, uint64_t> large_counts_;
};

// What the user says that a member or a variable points to.
struct Hint {
  std::string holder;
  const Type* type = nullptr;
};

// Blocks that were left without a type, and the type that came closest.
struct NearMiss {
  uint32_t holder = Origin::kNobody;
  const Type* type = nullptr;  // Null if none fits.
  uint64_t bytes = 0;
};

struct Population {
  // That of the blocks that nothing leads to.
  static constexpr uint32_t kUnreached = 0;

  const Heap* heap = nullptr;
  std::vector<Root> roots;
  Shapes shapes;
  std::vector<std::string> holders{""};
  std::vector<Label> labels;
  BlockMarks marks;
  // The variables, and the objects that share a block or lie outside the heap.
  std::deque<Sighting> in_place;

  std::vector<NearMiss> near_misses;
  uint64_t bad_pointers = 0;
  uint64_t unread_variables = 0;
  // Writable memory of no file, stack or known allocator.
  uint64_t mapped_bytes = 0;
  // The holders that are a stack or a register, and no known variable.
  absl::flat_hash_set<uint32_t> stack_holders;
  std::vector<std::string> problems;
};

// Calls `visit` with the rows of objects that a block has: none, one, or a record and its tail.
template <typename Visit>
void for_each_row(const Label& label, uint64_t block_start, uint64_t count, const Visit& visit) {
  if (label.shape == nullptr || label.form == Form::kBuckets) return;
  const uint64_t address = block_start + label.offset;
  const Evidence evidence = label.origin.evidence;
  const bool is_single = label.form == Form::kObject;
  if (is_single) visit(Sighting{address, 1, label.shape, evidence});
  if (count != 0) {
    visit(is_single
              ? Sighting{address + label.shape->tail_offset, count, label.shape->tail, evidence}
              : Sighting{address, count, label.shape, evidence});
  }
}

// Each row of records, once.
template <typename Visit>
void for_each_sighting(const Population& population, const Visit& visit) {
  for (const Sighting& sighting : population.in_place) visit(sighting);
  population.heap->blocks.for_each([&](const HeapBlock& block) {
    for_each_row(population.labels[population.marks.label_of(block.number)], block.range.begin,
                 population.marks.count_of(block.number), [&](const Sighting& sighting) {
                   if (sighting.shape->is_record) visit(sighting);
                 });
  });
}

}  // namespace padlens
