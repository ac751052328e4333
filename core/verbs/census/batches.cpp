#include "verbs/census/batches.h"

namespace padlens {

std::vector<Batch> batches_of(const Population& population) {
  std::vector<Batch> batches;
  absl::flat_hash_map<std::tuple<uint32_t, uint64_t, uint64_t, const Allocator*>, uint32_t> known;
  // A label's next block is mostly like its last, and then needs no look-up.
  std::vector<uint32_t> last_of_label(population.labels.size(), UINT32_MAX);
  population.heap->blocks.for_each([&](const HeapBlock& block) {
    const uint32_t label = population.marks.label_of(block.number);
    const uint64_t count = population.marks.count_of(block.number);
    uint32_t& index = last_of_label[label];
    if (index == UINT32_MAX || batches[index].count != count ||
        batches[index].block_size != block.size() || batches[index].allocator != block.allocator) {
      index = known.try_emplace({label, count, block.size(), block.allocator}, batches.size())
                  .first->second;
      if (index == batches.size())
        batches.push_back({population.labels[label], count, 0, block.size(), block.allocator});
    }
    ++batches[index].blocks;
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
