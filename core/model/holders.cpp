#include "model/holders.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_set>

#include "model/coverage.h"
#include "model/parts.h"
#include "support/text.h"

namespace padlens {
namespace {

constexpr size_t kMostHolders = 64;

// A member that has no data, such as an empty base, holds no bit and borders no hole.
bool holds_data(const Part& part) {
  return part.is_bit_field() || !part.type->has_no_data() ||
         part.type->innermost().is(Kind::kOpaque);
}

std::string name_of_neighbour(const std::string& record_path, const Member& member) {
  if (member.is_base()) return "base " + member.name;
  if (member.name.empty()) return label_of(member);
  return record_path.empty() ? member.name : record_path + "." + member.name;
}

// The hole around `bit` between the members of a record. Nothing if one of them holds the bit.
std::optional<Holder> hole_in_record(Trail trail, Bits bit) {
  Bits from = trail.back().offset;
  Bits to = trail.back().range().end();
  const Member* previous = nullptr;
  const Member* next = nullptr;
  bool is_held = false;
  for_each_part(trail.back(), {}, [&](const Part& part) {
    const BitRange range = part.range();
    if (!holds_data(part)) return;
    if (range.overlaps({bit, Bits(1)})) {
      is_held = true;
    } else if (range.end() <= bit && range.end() >= from) {
      from = range.end();
      previous = part.member;
    } else if (range.offset > bit && range.offset < to) {
      to = range.offset;
      next = part.member;
    }
  });
  if (is_held) return std::nullopt;
  Holder hole{
      .path = path_of(trail), .range = BitRange::between(from, to), .in_union = is_in_union(trail)};
  if (previous != nullptr) hole.after = name_of_neighbour(hole.path, *previous);
  if (next != nullptr) hole.before = name_of_neighbour(hole.path, *next);
  return hole;
}

Holder whole_holder(Trail trail) {
  return {.path = path_of(trail),
          .type = trail.back().type,
          .range = trail.back().range(),
          .in_union = is_in_union(trail)};
}

// A scalar may end in padding of its own, as an x87 long double does.
Holder holder_in_scalar(Trail trail, Bits bit) {
  Holder holder = whole_holder(trail);
  const Type& type = holder.type->bare();
  if (type.kind == Kind::kOpaque) return holder;
  const BitRange used = (type.element != nullptr ? BitRange{{}, type.element->bits() * type.count}
                                                 : bits_of_scalar(type).possible_value())
                            .moved_by(holder.range.offset);
  if (used.size >= holder.range.size) return holder;
  if (bit < used.offset)
    return {.path = holder.path,
            .range = BitRange::between(holder.range.offset, used.offset),
            .before = holder.path};
  if (bit >= used.end())
    return {.path = holder.path,
            .range = BitRange::between(used.end(), holder.range.end()),
            .after = holder.path};
  holder.range = used;
  return holder;
}

std::vector<Holder> holders_of_byte(const Type& type, uint64_t byte) {
  std::vector<Holder> all;
  for (unsigned bit = 0; bit < 8; ++bit) {
    for (Holder& holder : holders_of(type, Bits::of_bytes(byte) + Bits(bit))) {
      if (std::ranges::count(all, holder.text(), &Holder::text) == 0)
        all.push_back(std::move(holder));
    }
  }
  return all;
}

}  // namespace

std::string label_of(const Member& member) {
  if (member.role == Role::kBase) return "(base)";
  if (member.role == Role::kVirtualBase && !member.name.starts_with('(')) return "(virtual base)";
  if (!member.name.empty()) return member.name;
  if (member.type->as_record() != nullptr && member.type->as_record()->has_variants())
    return "(variants)";
  return member.type->as_record() != nullptr && member.type->as_record()->is_union()
             ? "(anonymous union)"
             : "(anonymous struct)";
}

std::string Holder::text() const {
  if (type != nullptr) return path.empty() ? "the value" : path;
  if (after.empty()) return before.empty() ? "padding" : "padding before " + before;
  return before.empty() ? "padding after " + after
                        : fmt::format("padding between {} and {}", after, before);
}

std::vector<Holder> holders_of(const Type& type, Bits bit, bool (*is_whole)(const Type&)) {
  std::vector<Holder> found;
  walk_parts({&type}, [&](Trail trail) {
    const Part& part = trail.back();
    if (!part.range().overlaps({bit, Bits(1)}) || found.size() >= kMostHolders ||
        (part.member != nullptr && !holds_data(part)))
      return Selection::none();
    const Type& bare = part.type->bare();
    const Bits into = bit - part.offset;
    if (is_whole != nullptr && is_whole(bare)) {
      found.push_back(whole_holder(trail));
    } else if (bare.record && into < bare.bits()) {
      std::optional<Holder> hole = hole_in_record(trail, bit);
      if (!hole) return Selection();
      found.push_back(std::move(*hole));
    } else if (bare.element != nullptr && bare.element->size > 1 &&
               into < bare.element->bits() * bare.count) {
      return Selection{.first_element = into.floor_bytes() / bare.element->size,
                       .element_count = 1};
    } else {
      found.push_back(holder_in_scalar(trail, bit));
    }
    return Selection::none();
  });
  if (std::ranges::any_of(found, [](const Holder& holder) { return holder.type != nullptr; })) {
    std::erase_if(found, [](const Holder& holder) { return holder.type == nullptr; });
  }
  return found;
}

std::vector<std::string> paths_at_byte(const Type& type, uint64_t byte) {
  std::vector<std::string> paths;
  for (const Holder& holder : holders_of_byte(type, byte)) paths.push_back(holder.text());
  return paths;
}

std::string describe_byte(const Type& type, uint64_t byte) {
  std::vector<std::string> parts;
  for (const Holder& holder : holders_of_byte(type, byte)) {
    const uint64_t into = byte - holder.range.first_byte();
    std::string text = holder.text();
    if (holder.type != nullptr)
      text = fmt::format("{}{} ({})", into != 0 ? fmt::format("byte {} of ", into) : "", text,
                         holder.type->name);
    parts.push_back(std::move(text));
  }
  return fmt::format("Offset {0} ({0:#x}) is {1}.", byte, fmt::join(parts, ", and "));
}

bool holds_by_value(const Type& type, const NameQuery& name) {
  bool found = false;
  std::unordered_set<const Type*> seen;
  walk_parts({&type.bare()}, [&](Trail trail) {
    const Type& inner = *trail.back().type;
    if (found || !seen.insert(&inner).second) return Selection::none();
    // Each typedef on the way counts, and so do the elements of an array that has none.
    for (const Type* level = trail.size() > 1 ? &inner : inner.element; level != nullptr;
         level = level->element)
      found |= name.fits(level->name);
    return Selection{.element_count = 1};
  });
  return found;
}

}  // namespace padlens
