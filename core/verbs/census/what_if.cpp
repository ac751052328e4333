#include "verbs/census/what_if.h"

#include <absl/container/flat_hash_set.h>

#include "abi/engine.h"
#include "value/graph/kinship.h"

namespace padlens {
namespace {

void collect_records(const Type& type, absl::flat_hash_set<const Type*>& found) {
  const Type& inner = type.innermost();
  if (!inner.record || !found.insert(&inner).second) return;
  for (const Member& member : inner.record->members) collect_records(*member.type, found);
}

// For one block, whose objects and the elements of whose tail each lose some bytes.
uint64_t saving_in_block(const Batch& batch, uint64_t less_each, uint64_t less_in_tail) {
  const Label& label = batch.label;
  const Allocator& allocator = *batch.allocator;
  const uint64_t size = label.shape->size();
  uint64_t request = label.offset + size;
  uint64_t less = less_each;
  if (label.form == Form::kObject && batch.count != 0) {
    request = std::max(request, label.offset + label.shape->tail_offset +
                                    (batch.count * label.shape->tail->size()));
    less += batch.count * less_in_tail;
  } else if (label.form != Form::kObject && label.form != Form::kNode) {
    const bool is_full = allocator.may_give(label.offset + (batch.count * size), batch.block_size);
    const uint64_t capacity = is_full ? batch.count : (batch.block_size - label.offset) / size;
    request = label.offset + (capacity * size);
    less *= capacity;
  }
  // A hash table's node may have its hash at the end.
  if (label.form == Form::kNode && !allocator.may_give(request, batch.block_size))
    request = batch.block_size;
  // Of blocks whose exact size is unknown, some fall into a smaller class and some do not.
  const bool ends_in_bytes =
      label.form == Form::kObject && batch.count != 0 && label.shape->tail->is_plain();
  if (ends_in_bytes || !allocator.may_give(request, batch.block_size)) return less;
  return allocator.footprint(request) - allocator.footprint(request - std::min(request, less));
}

}  // namespace

WhatIf::WhatIf(const std::vector<Batch>& batches) {
  absl::flat_hash_map<const Shape*, absl::flat_hash_set<std::string_view>> names_in;
  for (const Batch& batch : batches) {
    const Shape* shape = batch.label.shape;
    if (shape == nullptr || batch.label.form == Form::kBuckets || batch.is_inside_another) continue;
    const auto [entry, is_new] = names_in.try_emplace(shape);
    if (is_new) {
      absl::flat_hash_set<const Type*> records;
      collect_records(*shape->type, records);
      for (const Type* record : records) entry->second.insert(record->name);
    }
    for (const std::string_view name : entry->second) batches_with_[name].push_back(&batch);
  }
}

const Type* WhatIf::with_size(const Type& record, uint64_t size) {
  Type& smaller = types_.emplace_back(record.bare());
  smaller.record = std::make_shared<Record>(*smaller.record);
  ClassSizes& sizes = smaller.record->sizes;
  const uint64_t less = smaller.size - size;
  sizes.data_size = std::min(sizes.data_size, size);
  sizes.non_virtual_size -= std::min(sizes.non_virtual_size, less);
  smaller.size = size;
  return &smaller;
}

const Type* WhatIf::with_members(const Type& record, std::vector<Member> members) {
  const std::optional<Rules>& rules = record.as_record()->rules;
  if (!rules) return nullptr;
  const Placement placement = lay_out({record.bare(), members, *rules});
  Type& smaller = types_.emplace_back(record.bare());
  smaller.record = std::make_shared<Record>(*smaller.record);
  for (size_t i = 0; Member& member : members) member.offset = placement.steps[i++].offset;
  smaller.record->members = std::move(members);
  smaller.record->sizes = placement.sizes;
  smaller.size = placement.size;
  smaller.align = placement.align;
  return &smaller;
}

const Type& WhatIf::replaced(const Type& outer, const Type& record, const Type& smaller) {
  const Type& type = outer.bare();
  if (!type.record && type.kind != Kind::kArray) return outer;
  if (type.name == record.bare().name && type.signature == record.bare().signature) return smaller;
  if (const auto known = replacements_.find(&outer); known != replacements_.end())
    return *known->second;
  const Type* result = &outer;
  if (type.record) {
    std::vector<Member> members = type.record->members;
    bool has_changed = false;
    for (Member& member : members) {
      const Type& inner = replaced(*member.type, record, smaller);
      if (&inner == member.type) continue;
      has_changed = true;
      member.size =
          member.size -
          std::min(member.size, member.type->bits() - std::min(member.type->bits(), inner.bits()));
      member.type = &inner;
    }
    if (const Type* changed = has_changed ? with_members(type, std::move(members)) : nullptr)
      result = changed;
  } else if (const Type& inner = replaced(*type.element, record, smaller); &inner != type.element) {
    Type& array = types_.emplace_back(type);
    array.element = &inner;
    array.size = inner.size * type.count;
    array.align = inner.align;
    result = &array;
  }
  return *(replacements_[&outer] = result);
}

uint64_t WhatIf::saving(const Type& record, const Type& smaller) {
  replacements_.clear();
  const auto less_of = [&](const Shape* shape) -> uint64_t {
    if (shape == nullptr) return 0;
    return shape->size() - std::min(shape->size(), replaced(*shape->type, record, smaller).size);
  };
  uint64_t total = 0;
  for (const Batch* batch : batches_with_[record.bare().name]) {
    const Shape* shape = batch->label.shape;
    total += batch->allocator == nullptr
                 ? less_of(shape) * batch->count
                 : saving_in_block(*batch, less_of(shape), less_of(shape->tail)) * batch->blocks;
  }
  return total;
}

}  // namespace padlens
