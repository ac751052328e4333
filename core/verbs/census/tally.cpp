#include "verbs/census/tally.h"

#include "abi/smallest_order.h"
#include "model/holders.h"
#include "value/unused.h"

namespace padlens {
namespace {

// How many of each record one object holds, itself included.
using Contents = std::map<uint32_t, uint64_t>;

const Contents& contents_of(const Shape& shape, std::map<uint32_t, Contents>& known) {
  const auto [entry, is_new] = known.try_emplace(shape.number, Contents{{shape.number, 1}});
  for (const Shape::Part& part : is_new ? shape.parts : std::vector<Shape::Part>()) {
    for (const auto& [number, count] : contents_of(*part.shape, known))
      entry->second[number] += count * part.count;
  }
  return entry->second;
}

class Auditor {
 public:
  Auditor(AddressSpace& space, const Target& target) : space_(space), image_(space, target) {}

  void inspect(const Shape& shape, uint64_t address) {
    const Type& type = *shape.type;
    const Holes& holes = holes_of(shape);
    const ByteView bytes = holes.padding.empty() && !holes.has_unused
                               ? ByteView()
                               : image_.bytes(address, std::min(shape.own_size, Content::kWindow));
    if (bytes.empty()) return;
    if (zeros_.size() < bytes.size()) zeros_.resize(bytes.size());
    const auto examine = [&](BitRange range, bool is_unused, Bits key) {
      if (range.end().ceil_bytes() > bytes.size()) return;
      const Slice slice{bytes.subspan(range.first_byte(), range.bytes_touched()),
                        ByteView(zeros_).first(range.bytes_touched())};
      Residue residue =
          classify_residue(slice, range, *type.target, address + range.first_byte(), &space_);
      if (!residue.is_dirty()) return;
      DirtyHole& hole = found_[{shape.number, key, is_unused, residue.kind}];
      // Of several texts, the longest tells most.
      if (hole.count++ != 0 && residue.text.size() <= hole.residue.text.size()) return;
      const std::vector<Holder> holders = holders_of(type, range.offset);
      const std::string where = holders.empty() ? "padding" : holders[0].text();
      hole = {&type,   is_unused ? "unused part of " + where : where,
              range,   std::move(residue),
              address, hole.count};
    };
    for (const BitRange range : holes.padding) examine(range, false, range.offset);
    if (!holes.has_unused || bytes.size() != type.size) return;
    Object object = object_of_bytes("", type, {{bytes.begin(), bytes.end()}});
    object.address = address;
    for (const BitRange range : unused_ranges({&type, {}}, object))
      examine(range, true, range.end());
  }

  std::vector<DirtyHole> take() {
    std::vector<DirtyHole> all;
    all.reserve(found_.size());
    for (auto& [key, hole] : found_) all.push_back(std::move(hole));
    std::ranges::stable_sort(all, std::greater(), [](const DirtyHole& hole) {
      return std::tuple(hole.residue.kind,
                        hole.residue.kind == Residue::Kind::kText ? hole.residue.text.size() : 0,
                        hole.count);
    });
    return all;
  }

 private:
  struct Holes {
    std::vector<BitRange> padding;
    bool has_unused = false;
  };

  const Holes& holes_of(const Shape& shape) {
    const auto [entry, is_new] = holes_.try_emplace(shape.number);
    if (is_new) {
      const uint64_t size =
          std::min({shape.own_size, Content::kWindow, flexible_start(*shape.type).floor_bytes()});
      entry->second = {
          runs_of(Coverage().masks(*shape.type, 0, size).padding, 0, shape.type->target->order),
          may_have_unused(*shape.type)};
    }
    return entry->second;
  }

  AddressSpace& space_;
  Image image_;
  Mask zeros_;
  absl::flat_hash_map<uint32_t, Holes> holes_;
  std::map<std::tuple<uint32_t, Bits, bool, Residue::Kind>, DirtyHole> found_;
};

}  // namespace

bool is_same_type(const Type& left, const Type& right) {
  return left.signature == right.signature &&
         (left.bare().is_anonymous ? left.name == right.name
                                   : left.bare().name == right.bare().name);
}

Census count_by_type(const Population& population) {
  const Shapes& shapes = population.shapes;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint64_t> groups;
  // Neighbours are mostly alike, and then need no look-up.
  std::pair<uint32_t, uint32_t> last_group;
  uint64_t* last_count = nullptr;
  for (const Sighting& sighting : population.sightings) {
    const std::pair<uint32_t, uint32_t> group(+sighting.shape, +sighting.header);
    if (last_count == nullptr || group != last_group) last_count = &groups[last_group = group];
    *last_count += sighting.count;
  }
  Census census;
  std::map<uint32_t, Contents> contents;
  std::map<uint32_t, CensusRow> rows;
  std::map<uint32_t, uint64_t> saved_by_one;
  for (const auto& [group, count] : groups) {
    const auto [number, header] = group;
    const Type& outer = *shapes[number].type;
    if (header != Sighting::kInsideAnother) {
      census.objects += count;
      census.bytes += shapes[number].own_size * count;
      if (shapes[number].own_size == outer.size) census.padding += outer.padding_bits * count;
    }
    for (const auto& [inner, each] : contents_of(shapes[number], contents)) {
      const Type& type = *shapes[inner].type;
      if (!saved_by_one.contains(inner))
        saved_by_one[inner] = type.size - best_size(type).value_or(type.size);
      // The object around a member shrinks only in steps of its own alignment, and its block in
      // malloc's.
      uint64_t saving = saved_by_one[inner] * each / outer.align * outer.align;
      const unsigned word = outer.target->pointer_size;
      if (header < Sighting::kInsideAnother)
        saving = GlibcHeap::footprint(header + outer.size, word) -
                 GlibcHeap::footprint(header + outer.size - saving, word);
      CensusRow& row = rows[inner];
      row = {&type, row.count + (each * count), row.saving + (saving * count)};
    }
  }
  for (const auto& [number, row] : rows) census.rows.push_back(row);
  const auto weight = [](const CensusRow& row) {
    return std::tuple(row.saving, row.type->padding_bits * row.count, row.type->size * row.count);
  };
  std::ranges::sort(census.rows, [&](const CensusRow& a, const CensusRow& b) {
    return weight(a) != weight(b) ? weight(a) > weight(b) : a.type->name < b.type->name;
  });
  return census;
}

std::vector<uint64_t> instances_of(const Population& population, const Type& type) {
  std::map<uint32_t, Contents> contents;
  std::vector<bool> is_it(population.shapes.size());
  std::vector<std::optional<bool>> holds_it(population.shapes.size());
  for (uint32_t number = 0; number < is_it.size(); ++number)
    is_it[number] = is_same_type(*population.shapes[number].type, type);
  std::vector<uint64_t> addresses;
  const auto visit = [&](const auto& self, const Shape& shape, uint64_t address,
                         uint64_t count) -> void {
    if (!holds_it[shape.number])
      holds_it[shape.number] = std::ranges::any_of(
          contents_of(shape, contents), [&](const auto& entry) { return is_it[entry.first]; });
    for (uint64_t i = 0; holds_it[shape.number] == true && i < count;
         ++i, address += shape.type->size) {
      if (is_it[shape.number]) addresses.push_back(address);
      for (const Shape::Part& part : shape.parts)
        self(self, *part.shape, address + part.offset, part.count);
    }
  };
  for (const Sighting& sighting : population.sightings)
    visit(visit, population.shapes[sighting.shape], sighting.address, sighting.count);
  std::ranges::sort(addresses);
  return addresses;
}

std::vector<DirtyHole> audit_holes(const Population& population, const Type* only,
                                   AddressSpace& space, Progress& progress) {
  if (population.sightings.empty()) return {};
  Auditor auditor(space, *population.shapes[0].type->target);
  for (uint64_t done = 0; const Sighting& sighting : population.sightings) {
    const Shape& shape = population.shapes[sighting.shape];
    ++done;
    if (sighting.header == Sighting::kInsideAnother ||
        (only != nullptr && !is_same_type(*shape.type, *only)))
      continue;
    for (uint64_t i = 0; i < sighting.count; ++i) {
      if ((done + i) % 4096 == 0)
        progress.step("Auditing holes", done, population.sightings.size());
      auditor.inspect(shape, sighting.address + (i * shape.type->size));
    }
  }
  return auditor.take();
}

}  // namespace padlens
