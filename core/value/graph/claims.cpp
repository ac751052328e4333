#include "value/graph/claims.h"

namespace padlens {
namespace {

constexpr unsigned kClaimShift = 2;
constexpr uint64_t kLargestRegion = uint64_t{64} << 30;

}  // namespace

inline Claims::Territory* Claims::territory_at(uint64_t address) {
  if (last_territory_ != nullptr && last_territory_->range.contains(address)) [[likely]]
    return last_territory_;
  const Region* region = space_.region_at(address);
  if (region == nullptr || region->range.size() > kLargestRegion) return nullptr;
  auto known = territories_.find(region->range.begin);
  if (known == territories_.end()) {
    known = territories_
                .emplace(region->range.begin,
                         Territory{
                             region->range, space_.place_of(*region), {region->range, kClaimShift}})
                .first;
  }
  return last_territory_ = &known->second;
}

void Claims::record(uint64_t address, uint64_t count, uint8_t header, const Shape& shape) {
  if (shape.is_record)
    out_.sightings.emplace_back(address, static_cast<uint32_t>(count), shape.number, header);
  if (!shape.slots.empty()) add_pending(address, count, shape);
}

void Claims::add(uint64_t address, const Shape& shape, uint64_t count, uint64_t header) {
  const uint64_t word = image_.word_size();
  const auto reject = [&] { ++out_.bad_pointers; };
  Territory* territory = territory_at(address);
  const uint64_t size = count == 1 ? shape.own_size : shape.type->size * count;
  if (territory == nullptr || size > territory->range.end - address || count > UINT32_MAX)
    return reject();
  // What is alive on a stack has a name, and is counted by that.
  if (size == 0 || (territory->place == Place::kStack && count == 1)) return;
  const AddressRange range{address, address + size};
  if (territory->claimed.test(range.begin) && territory->claimed.test(range.end - 1)) return;
  bool is_alone = false;
  if (heap_.manages(address)) {
    const std::optional<AddressRange> block = heap_.block_at(address);
    if (!block || range.end > block->end) return reject();
    heap_.mark_reached(*block);
    is_alone = count == 1 && address - block->begin <= std::max<uint64_t>(header, 3 * word) &&
               block->end - range.end < 4 * word;
    header = address - block->begin;
  } else if (image_.bytes(range.end - 1, 1).empty()) {
    return reject();
  }
  if ((shape.is_record || !shape.slots.empty()) && territory->claimed.fill(range) &&
      shape.is_record)
    enclosers_.push_back(range);
  record(address, count,
         is_alone && header < Sighting::kInsideAnother ? header : Sighting::kInPlace, shape);
}

void Claims::add_variable(AddressRange range, const Shape& element) {
  // It may run over from one region into the next, as from .data into .bss.
  for (uint64_t at = range.begin;
       Territory* territory = at < range.end ? territory_at(at) : nullptr;
       at = territory->range.end) {
    territory->claimed.fill({at, std::min(range.end, territory->range.end)});
  }
  record(range.begin, range.size() / element.type->size, Sighting::kInPlace, element);
}

void Claims::add_vacancy(AddressRange range) {
  const AddressRange granules{round_up(range.begin, 1 << kClaimShift), range.end};
  Territory* territory = territory_at(range.begin);
  if (territory != nullptr && granules.begin < granules.end && range.end <= territory->range.end &&
      territory->claimed.fill(granules))
    vacant_.push_back(range);
}

bool Claims::add_node(uint64_t node) {
  tick();
  Territory* territory = territory_at(node);
  return territory != nullptr && node % image_.word_size() == 0 &&
         (!heap_.manages(node) || heap_.block_at(node)) &&
         !territory->claimed.fill({node, node + 1});
}

void Claims::tick() {
  if (++steps_ % (1 << 16) == 0) progress_.step("Objects found", out_.sightings.size(), 0);
}

// One element at a time, so that a huge array of pointers does not fill the list.
std::pair<uint64_t, const Shape*> Claims::take_pending() {
  if (pending_.empty()) return {};
  tick();
  Pending& row = pending_.back();
  const std::pair next(row.address, row.shape);
  row.address += row.shape->type->size;
  if (--row.count == 0) pending_.pop_back();
  return next;
}

void Claims::drop_enclosed() {
  std::ranges::sort(enclosers_, {},
                    [](AddressRange range) { return std::pair(range.begin, ~range.end); });
  std::vector<AddressRange> outermost;
  for (const AddressRange range : enclosers_) {
    if (outermost.empty() || range.end > outermost.back().end) outermost.push_back(range);
  }
  if (outermost.empty() && vacant_.empty()) return;
  std::ranges::sort(vacant_, {}, &AddressRange::begin);
  std::erase_if(out_.sightings, [&](const Sighting& sighting) {
    const auto room = std::ranges::upper_bound(vacant_, sighting.address, {}, &AddressRange::begin);
    if (room != vacant_.begin() && room[-1].contains(sighting.address)) return true;
    const auto after =
        std::ranges::upper_bound(outermost, sighting.address, {}, &AddressRange::begin);
    const uint64_t size = out_.shapes[sighting.shape].own_size * sighting.count;
    return after != outermost.begin() && sighting.address + size <= after[-1].end &&
           size < after[-1].size() && sighting.header != Sighting::kInsideAnother;
  });
}

}  // namespace padlens
