#include "verbs/census/savings.h"

#include <ranges>

#include "abi/smallest_order.h"
#include "target/system_code.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

bool is_users_own(const Type& type) {
  return !is_library_name(type.name) && !is_system_path(place_of(type).file);
}

void add_reorderings(const Tally& tally, std::vector<Saving>& savings) {
  for (const CensusRow& row : tally.rows) {
    if (row.saving == 0 || !is_users_own(*row.type)) continue;
    savings.push_back({.kind = Saving::Kind::kReorder,
                       .type = row.type->name,
                       .count = row.count,
                       .size = row.type->size,
                       .new_size = row.best_size,
                       .bytes = row.saving});
  }
}

void add_idle_members(const IdleRecord& idle, WhatIf& what_if, std::vector<Saving>& savings) {
  const Type& type = *idle.type;
  std::vector<Member> kept = type.as_record()->members;
  std::erase_if(kept, [&](const Member& member) {
    return member.is_field() && std::ranges::contains(idle.members, member.name, &IdleMember::name);
  });
  // Objects that are all alike are memory that is yet to be used, or were never told apart.
  if (kept.empty() || !is_users_own(type)) return;
  const Type* smaller = what_if.with_members(type, std::move(kept));
  if (smaller == nullptr || smaller->size >= type.size) return;
  savings.push_back({.kind = Saving::Kind::kIdleMembers,
                     .type = type.name,
                     .count = idle.count,
                     .size = type.size,
                     .new_size = smaller->size,
                     .bytes = what_if.saving(type, *smaller),
                     .members = idle.members});
}

// What shrink_to_fit would give back.
void add_spare_capacity(const Population& population, const std::vector<Batch>& batches,
                        std::vector<Saving>& savings) {
  // Both libraries keep a text of this size, with its null, inside the string.
  constexpr uint64_t kInlineText = 16;
  std::map<std::pair<uint32_t, uint32_t>, Saving> by_holder;
  for (const Batch& batch : batches) {
    const Label& label = batch.label;
    const bool is_array_of_records = label.form == Form::kArray && label.shape->is_record;
    if (batch.allocator == nullptr ||
        (label.form != Form::kVector && label.form != Form::kString && !is_array_of_records))
      continue;
    const uint64_t needed = label.offset + (batch.count * label.shape->size());
    const bool needs_block =
        batch.count != 0 && (label.form != Form::kString || needed > kInlineText);
    if (needs_block && batch.allocator->may_give(needed, batch.block_size) &&
        (is_array_of_records || batch.allocator->rounds_to(needed, batch.block_size)))
      continue;
    Saving& saving = by_holder[{label.origin.holder, label.shape->number}];
    saving.kind = Saving::Kind::kSpareCapacity;
    saving.type = users_name(*label.shape->type);
    if (label.origin.holder != Origin::kNobody)
      saving.held_by = population.holders[label.origin.holder];
    saving.count += batch.blocks;
    saving.bytes += batch.blocks * (batch.block_size + batch.allocator->header_size() -
                                    (needs_block ? batch.allocator->footprint(needed) : 0));
  }
  savings.append_range(std::views::values(by_holder));
}

// For objects that each have a block, and are at most a word over the size class below.
void add_size_classes(const std::vector<Batch>& batches, WhatIf& what_if,
                      std::vector<Saving>& savings) {
  constexpr uint64_t kFewBytes = 8;
  std::map<uint32_t, std::map<uint64_t, uint64_t>> counts_by_excess;
  std::map<uint32_t, const Type*> types;
  for (const Batch& batch : batches) {
    const Label& label = batch.label;
    if (batch.allocator == nullptr || (label.form != Form::kObject && label.form != Form::kNode) ||
        !label.shape->is_record || (label.form == Form::kObject && batch.count != 0))
      continue;
    const uint64_t request = label.offset + label.shape->size();
    const uint64_t least = batch.allocator->smallest_request(batch.block_size);
    if (least == 0 || !batch.allocator->rounds_to(request, batch.block_size)) continue;
    counts_by_excess[label.shape->number][request - least + 1] += batch.blocks;
    types[label.shape->number] = label.shape->type;
  }
  for (const auto& [number, counts] : counts_by_excess) {
    const Type& type = *types[number];
    const auto [excess, count] =
        *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    const uint64_t less = round_up(excess, type.align);
    // A smaller order that gets there is a saving of its own.
    if (less > kFewBytes || 4 * less > type.size || !is_users_own(type) ||
        best_size(type).value_or(type.size) <= type.size - less)
      continue;
    savings.push_back({.kind = Saving::Kind::kSizeClass,
                       .type = type.name,
                       .count = count,
                       .size = type.size,
                       .new_size = type.size - less,
                       .bytes = what_if.saving(type, *what_if.with_size(type, type.size - less))});
  }
}

}  // namespace

std::vector<Saving> rank_savings(const Population& population, const std::vector<Batch>& batches,
                                 const Tally& tally, const std::vector<IdleRecord>& idle,
                                 WhatIf& what_if) {
  std::vector<Saving> savings;
  add_reorderings(tally, savings);
  for (const IdleRecord& record : idle) add_idle_members(record, what_if, savings);
  add_spare_capacity(population, batches, savings);
  add_size_classes(batches, what_if, savings);
  std::erase_if(savings, [](const Saving& saving) { return saving.bytes == 0; });
  std::ranges::stable_sort(savings, std::greater(), &Saving::bytes);
  return savings;
}

}  // namespace padlens
