#include "verbs/census/audit.h"

#include "model/holders.h"
#include "value/graph/instances.h"
#include "value/residue.h"
#include "value/unused.h"

namespace padlens {
namespace {

class Auditor {
 public:
  explicit Auditor(AddressSpace& space) : space_(space), memory_(space.memory()) {}

  void inspect(const Shape& shape, uint64_t address) {
    const Type& type = *shape.type;
    const Holes& holes = holes_of(shape);
    const ByteView bytes = holes.padding.empty() && !holes.has_unused
                               ? ByteView()
                               : memory_.bytes(address, std::min(shape.size(), Content::kWindow));
    if (bytes.empty()) return;
    if (zeros_.size() < bytes.size()) zeros_.resize(bytes.size());
    const auto examine = [&](BitRange range, Gap gap) {
      if (range.end().ceil_bytes() > bytes.size()) return;
      const Slice slice{bytes.subspan(range.first_byte(), range.bytes_touched()),
                        ByteView(zeros_).first(range.bytes_touched())};
      Residue residue =
          classify_residue(slice, range, *type.target, address + range.first_byte(), &space_);
      if (!residue.is_dirty()) return;
      // The unused end of a string starts at another place in each object.
      const Bits place = gap == Gap::kUnused ? range.end() : range.offset;
      DirtyHole& hole = found_[{shape.number, place, gap, residue.kind}];
      // Of several texts, the longest tells most.
      if (hole.count++ != 0 && residue.text.size() <= hole.content.size()) return;
      const std::vector<Holder> holders = holders_of(type, range.offset);
      const std::string where = holders.empty() ? "padding" : holders[0].text();
      hole = {.type = &type,
              .where = gap == Gap::kUnused ? "unused part of " + where : where,
              .range = range,
              .content = std::move(residue.text),
              .address = address,
              .count = hole.count};
    };
    for (const BitRange range : holes.padding) examine(range, Gap::kPadding);
    if (!holes.has_unused || bytes.size() != type.size) return;
    Object object = object_of_bytes("", type, {{bytes.begin(), bytes.end()}});
    object.address = address;
    for (const BitRange range : unused_ranges({&type, {}}, object)) examine(range, Gap::kUnused);
  }

  std::vector<DirtyHole> take() {
    std::vector<std::pair<Residue::Kind, DirtyHole>> ranked;
    ranked.reserve(found_.size());
    for (auto& [key, hole] : found_)
      ranked.emplace_back(std::get<Residue::Kind>(key), std::move(hole));
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) {
      const auto& [kind, hole] = entry;
      return std::tuple(kind, kind == Residue::Kind::kText ? hole.content.size() : 0, hole.count);
    });
    std::vector<DirtyHole> holes;
    holes.reserve(ranked.size());
    for (auto& [kind, hole] : ranked) holes.push_back(std::move(hole));
    return holes;
  }

 private:
  enum class Gap : uint8_t { kPadding, kUnused };

  struct Holes {
    std::vector<BitRange> padding;
    bool has_unused = false;
  };

  const Holes& holes_of(const Shape& shape) {
    const auto [entry, is_new] = holes_.try_emplace(shape.number);
    if (is_new) {
      const uint64_t size = std::min({shape.size(), Content::kWindow,
                                      shape.tail != nullptr ? shape.tail_offset : UINT64_MAX,
                                      flexible_start(*shape.type).floor_bytes()});
      entry->second = {
          runs_of(Coverage().masks(*shape.type, 0, size).padding, 0, shape.type->target->order),
          may_have_unused(*shape.type)};
    }
    return entry->second;
  }

  AddressSpace& space_;
  Memory& memory_;
  Mask zeros_;
  absl::flat_hash_map<uint32_t, Holes> holes_;
  std::map<std::tuple<uint32_t, Bits, Gap, Residue::Kind>, DirtyHole> found_;
};

}  // namespace

std::vector<DirtyHole> audit_holes(const Population& population, const Type* only,
                                   AddressSpace& space, Progress& progress) {
  Auditor auditor(space);
  uint64_t done = 0;
  for_each_sighting(population, [&](const Sighting& sighting) {
    const Shape& shape = *sighting.shape;
    if (sighting.is_inside_another || (only != nullptr && !is_same_type(*shape.type, *only)))
      return;
    for (uint64_t i = 0; i < sighting.count; ++i) {
      if (++done % 4096 == 0) progress.step("Objects audited", done, 0);
      auditor.inspect(shape, sighting.address + (i * shape.size()));
    }
  });
  return auditor.take();
}

}  // namespace padlens
