#include "abi/empty_subobjects.h"

#include "abi/engine.h"
#include "abi/hierarchy.h"

namespace padlens {
namespace {

// Real classes have a handful; only damaged debug info has more.
constexpr size_t kMostTracked = 4096;

}  // namespace

EmptySubobjects::EmptySubobjects(std::span<const Member> members) {
  for (const Member& member : members) {
    if (is_overlaid(member)) largest_empty_ = std::max(largest_empty_, member.type->size);
  }
}

void EmptySubobjects::collect(const Type& type, uint64_t offset, uint64_t limit,
                              std::vector<Placed>& out) {
  if (!type.has_empty_class || offset >= limit || out.size() > kMostTracked) return;
  const Type& bare = type.bare();
  if (bare.record) {
    if (bare.has_no_data()) out.push_back({&bare, offset});
    for (const Member& member : bare.record->members) {
      collect(*member.type, offset + member.offset.floor_bytes(), limit, out);
    }
  } else if (bare.element != nullptr) {
    for (uint64_t i = 0; i < std::min<uint64_t>({bare.count, limit - offset, kMostTracked}); ++i) {
      collect(*bare.element, offset + (i * bare.element->size), limit, out);
    }
  }
}

bool EmptySubobjects::conflicts(const Type& type, uint64_t offset) const {
  std::vector<Placed> wanted;
  collect(type, offset, end_, wanted);
  return std::ranges::any_of(wanted, [&](const Placed& next) {
    return std::ranges::any_of(placed_, [&](const Placed& known) {
      return known.offset == next.offset && same_class(*known.type, *next.type);
    });
  });
}

void EmptySubobjects::add(const Type& type, uint64_t offset, bool is_overlaid) {
  const size_t before = placed_.size();
  collect(type, offset, is_overlaid ? offset + type.size : largest_empty_, placed_);
  for (size_t i = before; i < placed_.size(); ++i) end_ = std::max(end_, placed_[i].offset + 1);
}

}  // namespace padlens
