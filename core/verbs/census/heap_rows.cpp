#include "verbs/census/heap_rows.h"

#include "value/stdlib/short_names.h"

namespace padlens {
namespace {

// Which pointer came to an object first is mostly chance, so such rows do not go by the holder.
bool is_merged(const Label& label) { return label.form == Form::kObject; }

HeapRow empty_row(const Label& label, const Population& population) {
  HeapRow row{.form = label.form,
              .evidence = label.origin.evidence,
              .is_reachable = label.origin.is_reachable};
  if (label.shape != nullptr)
    row.type = label.form == Form::kBuckets ? "void *" : users_name(*label.shape->type);
  if (label.origin.holder != Origin::kNobody && !is_merged(label))
    row.held_by = population.holders[label.origin.holder];
  return row;
}

auto identity_of(const HeapRow& row) {
  return std::tuple(row.type, row.held_by, row.form, row.evidence, row.is_reachable);
}

std::optional<SuggestedHint> suggest_hint(const Population& population) {
  // Where no type fits, the bytes are mostly a format of the program's own, which no hint helps.
  const auto worth = [](const NearMiss& miss) {
    return miss.bytes * (miss.type != nullptr ? 8 : 1);
  };
  const auto best = std::ranges::max_element(population.near_misses, {}, worth);
  if (best == population.near_misses.end() || best->bytes == 0) return std::nullopt;
  return SuggestedHint{population.holders[best->holder],
                       best->type != nullptr ? std::optional(best->type->name) : std::nullopt,
                       best->bytes};
}

}  // namespace

HeapSummary summarise_heap(const Population& population, const std::vector<Batch>& batches,
                           Addresses addresses) {
  const Heap& heap = *population.heap;
  HeapSummary summary{.allocator = heap.allocator_name, .why_unreadable = heap.why_unreadable};
  if (!heap.is_readable) return summary;
  std::map<decltype(identity_of({})), size_t> by_identity;
  std::vector<std::optional<size_t>> row_of_label(population.labels.size());
  std::map<size_t, std::map<uint32_t, uint64_t>> bytes_by_holder;
  for (const Batch& batch : batches) {
    if (batch.allocator == nullptr) continue;
    std::optional<size_t>& index = row_of_label[batch.label.number];
    if (!index) {
      HeapRow row = empty_row(batch.label, population);
      index = by_identity.try_emplace(identity_of(row), summary.rows.size()).first->second;
      if (index == summary.rows.size()) summary.rows.push_back(std::move(row));
    }
    HeapRow& row = summary.rows[*index];
    const uint64_t bytes = batch.blocks * batch.block_size;
    row.blocks += batch.blocks;
    row.bytes += bytes;
    if (is_merged(batch.label)) bytes_by_holder[*index][batch.label.origin.holder] += bytes;
    summary.blocks += batch.blocks;
    summary.bytes += bytes;
    summary.inferred_bytes += row.evidence == Evidence::kInferred ? bytes : 0;
    summary.untyped_bytes += row.type ? 0 : bytes;
    summary.unreachable_bytes += row.is_reachable ? 0 : bytes;
  }
  for (const auto& [index, holders] : bytes_by_holder) {
    HeapRow& row = summary.rows[index];
    const uint32_t most = std::ranges::max_element(holders, {}, [](const auto& entry) {
                            return entry.second;
                          })->first;
    row.main_holder = population.holders[most];
    if (holders.size() == 1 && most != Origin::kNobody) row.held_by = row.main_holder;
  }
  if (addresses == Addresses::kList) {
    for (HeapRow& row : summary.rows) row.addresses.emplace().reserve(row.blocks);
    heap.blocks.for_each([&](const HeapBlock& block) {
      summary.rows[*row_of_label[population.marks.label_of(block.number)]].addresses->push_back(
          block.range.begin);
    });
  }
  std::ranges::sort(summary.rows, [](const HeapRow& left, const HeapRow& right) {
    return left.bytes != right.bytes ? left.bytes > right.bytes
                                     : identity_of(left) < identity_of(right);
  });
  summary.overhead_bytes = heap.system_bytes - std::min(heap.system_bytes, summary.bytes);
  summary.mapped_bytes = population.mapped_bytes;
  summary.hint = suggest_hint(population);
  return summary;
}

}  // namespace padlens
