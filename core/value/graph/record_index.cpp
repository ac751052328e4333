#include "value/graph/record_index.h"

#include "model/parts.h"
#include "value/graph/kinship.h"
#include "value/graph/roots.h"
#include "value/stdlib/names.h"

namespace padlens {

// A class with a vtable pointer needs no inference, and the library's own are in its containers.
void RecordIndex::load() {
  if (std::exchange(is_loaded_, true)) return;
  for (size_t i = 0; i < program_.module_count(); ++i) {
    Module& module = program_.module(i);
    if (!is_counted(module) || !module.has_types()) continue;
    const auto is_wanted = [](std::string_view name) { return !is_library_name(name); };
    for (const FoundType& found : module.types().records(is_wanted)) {
      const Type& type = *found.type;
      const Record& record = *type.as_record();
      if (type.size != 0 && !record.is_empty && !record.is_dynamic && !record.is_union() &&
          !record.members.empty() && !is_system_path(place_of(type).file) &&
          !shapes_.is_ignored(type))
        by_size_.push_back(&type);
    }
  }
  std::ranges::stable_sort(by_size_, {}, &Type::size);
  for (const Type* type : by_size_) {
    if (tail_of(*type)) with_tails_.push_back(type);
    by_first_member_[type->as_record()->members.front().name].push_back(type);
    walk_parts({type}, [&](Trail trail) {
      const Part& part = trail.back();
      const Type& inner = part.type->bare();
      if (!inner.record || is_library_name(inner.name)) return Selection::none();
      if (trail.size() > 1)
        by_member_type_[inner.name].push_back({type, part.offset.floor_bytes()});
      return Selection();
    });
  }
}

std::span<const Type* const> RecordIndex::of_size(uint64_t least, uint64_t most) {
  load();
  return {std::ranges::lower_bound(by_size_, least, {}, &Type::size),
          std::ranges::upper_bound(by_size_, std::max(least, most), {}, &Type::size)};
}

const std::vector<const Type*>& RecordIndex::with_tails() {
  load();
  return with_tails_;
}

const std::vector<RecordIndex::Outer>& RecordIndex::around(const Shape& inner) {
  const auto [entry, is_new] = around_.try_emplace(&inner);
  std::vector<Outer>& outers = entry->second;
  if (!is_new || !inner.is_record || is_library_name(inner.type->name)) return outers;
  load();
  const Type& type = inner.type->bare();
  for (const Outer& outer : by_member_type_[type.name]) {
    if (holds_type(*outer.type, outer.offset, type)) outers.push_back(outer);
  }
  if (type.record->members.empty()) return outers;
  for (const Type* outer : by_first_member_[type.record->members.front().name]) {
    if (starts_with_members_of(*outer, type)) outers.push_back({outer, 0});
  }
  return outers;
}

}  // namespace padlens
