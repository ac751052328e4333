#include "verbs/census/batches.h"

namespace padlens {

std::vector<Batch> batches_of(const Population& population) {
  std::vector<Batch> batches;
  absl::flat_hash_map<std::tuple<uint32_t, uint64_t, uint64_t, const Allocator*>, uint32_t> known;
  // Most blocks are like one that was met a moment ago, and then need no look-up.
  struct Recent {
    uint32_t label = 0;
    uint32_t index = 0;
    uint64_t count = 0;
    uint64_t size = 0;
    const Allocator* allocator = nullptr;
  };
  std::vector<Recent> recent(1024);
  population.heap->blocks.for_each([&](const HeapBlock& block) {
    const uint32_t label = population.marks.label_of(block.number);
    const uint64_t count = population.marks.count_of(block.number);
    Recent& like = recent[((label * 67) + (count * 5) + (block.size() / 8)) % 1024];
    if (like.label != label || like.count != count || like.size != block.size() ||
        like.allocator != block.allocator) {
      const uint32_t index =
          known.try_emplace({label, count, block.size(), block.allocator}, batches.size())
              .first->second;
      if (index == batches.size())
        batches.push_back({population.labels[label], count, 0, block.size(), block.allocator});
      like = {label, index, count, block.size(), block.allocator};
    }
    ++batches[like.index].blocks;
  });
  absl::flat_hash_map<std::tuple<const Shape*, Evidence, bool>, size_t> in_place;
  for (const Sighting& row : population.in_place) {
    const size_t index =
        in_place.try_emplace({row.shape, row.evidence, row.is_inside_another}, batches.size())
            .first->second;
    if (index == batches.size()) {
      batches.push_back({.label = {.shape = row.shape,
                                   .form = Form::kArray,
                                   .origin = {.evidence = row.evidence}},
                         .is_inside_another = row.is_inside_another});
    }
    batches[index].count += row.count;
  }
  return batches;
}

}  // namespace padlens
