#include "model/holders.h"

#include <fmt/format.h>

#include "model/coverage.h"
#include "support/text.h"

namespace padlens {
namespace {

constexpr size_t kMostHolders = 64;

std::string joined(const std::string& path, const Member& member) {
  if (member.is_base() || member.name.empty()) return path;
  return path.empty() ? member.name : fmt::format("{}.{}", path, member.name);
}

struct Search {
  Bits bit;
  bool (*is_whole)(const Type&);
};

void collect(const Holder& outer, const Search& search, std::vector<Holder>& found);

void collect_in_record(const Holder& outer, const Search& search, std::vector<Holder>& found) {
  const Bits bit = search.bit;
  const Record& record = *outer.type->as_record();
  const bool in_union = outer.in_union || record.is_union();
  Holder hole{.path = outer.path, .in_union = outer.in_union};
  Bits from = outer.range.offset;
  Bits to = outer.range.end();
  bool is_held = false;
  for (const Member& member : record.members) {
    const BitRange range{outer.range.offset + member.offset, member.size};
    const std::string path = joined(outer.path, member);
    const std::string name = path != outer.path ? path
                             : member.is_base() ? "base " + member.name
                                                : label_of(member);
    if (member.role != Role::kBitField && member.type->has_no_data() &&
        !member.type->innermost().is(Kind::kOpaque))
      continue;
    if (range.overlaps({bit, Bits(1)})) {
      is_held = true;
      collect({.path = path, .type = member.type, .range = range, .in_union = in_union}, search,
              found);
    } else if (range.end() <= bit && range.end() >= from) {
      from = range.end();
      hole.after = name;
    } else if (range.offset > bit && range.offset < to) {
      to = range.offset;
      hole.before = name;
    }
  }
  hole.range = BitRange::between(from, to);
  if (!is_held) found.push_back(std::move(hole));
}

void collect(const Holder& outer, const Search& search, std::vector<Holder>& found) {
  const Type& type = outer.type->bare();
  if (found.size() >= kMostHolders) return;
  const Bits bit = search.bit;
  if (search.is_whole != nullptr && search.is_whole(type)) {
    found.push_back(outer);
    return;
  }
  if (type.record && bit < outer.range.offset + type.bits()) {
    collect_in_record(outer, search, found);
    return;
  }
  const Bits into = bit - outer.range.offset;
  if (type.element != nullptr && type.element->size > 1 &&
      into < type.element->bits() * type.count) {
    const uint64_t index = into.floor_bytes() / type.element->size;
    collect({.path = fmt::format("{}[{}]", outer.path, index),
             .type = type.element,
             .range = {outer.range.offset + type.element->bits() * index, type.element->bits()},
             .in_union = outer.in_union},
            search, found);
    return;
  }
  Holder holder = outer;
  const Bits used =
      Bits::of_bytes(type.element != nullptr ? type.element->size * type.count : value_bytes(type));
  if (type.kind != Kind::kOpaque && used < outer.range.size) {
    holder.range.size = used;
    if (into >= used)
      holder = {.path = outer.path,
                .range = BitRange::between(holder.range.end(), outer.range.end()),
                .after = outer.path};
  }
  found.push_back(std::move(holder));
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
  return member.type->as_record() != nullptr && member.type->as_record()->is_union()
             ? "(anonymous union)"
             : "(anonymous struct)";
}

std::string amount_text(Bits amount) {
  if (amount.spare_bits() == 0) return counted(amount.floor_bytes(), "byte");
  const std::string bits = counted(amount.spare_bits(), "bit");
  return amount.floor_bytes() == 0
             ? bits
             : fmt::format("{} and {}", counted(amount.floor_bytes(), "byte"), bits);
}

std::string offset_text(Bits offset) {
  if (offset.spare_bits() == 0) return std::to_string(offset.floor_bytes());
  return fmt::format("{}:{}", offset.floor_bytes(), offset.spare_bits());
}

std::string Holder::text() const {
  if (type != nullptr) return path.empty() ? "the value" : path;
  if (after.empty()) return before.empty() ? "padding" : "padding before " + before;
  return before.empty() ? "padding after " + after
                        : fmt::format("padding between {} and {}", after, before);
}

std::vector<Holder> holders_of(const Type& type, Bits bit, bool (*is_whole)(const Type&)) {
  std::vector<Holder> found;
  if (bit < type.bits())
    collect({.type = &type, .range = {{}, type.bits()}}, {bit, is_whole}, found);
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

}  // namespace padlens
