#include "value/graph/claims.h"

namespace padlens {
namespace {

constexpr unsigned kClaimShift = 2;
constexpr uint64_t kLargestRegion = uint64_t{64} << 30;

}  // namespace

inline Claims::RegionClaims* Claims::claims_at(uint64_t address) {
  if (last_region_ != nullptr && last_region_->range.contains(address)) [[likely]]
    return last_region_;
  const Region* region = space_.memory().region_at(address);
  if (region == nullptr || region->range.size() > kLargestRegion) return nullptr;
  auto known = regions_.find(region->range.begin);
  if (known == regions_.end()) {
    known = regions_
                .emplace(region->range.begin,
                         RegionClaims{
                             region->range, space_.place_of(*region), {region->range, kClaimShift}})
                .first;
  }
  return last_region_ = &known->second;
}

void Claims::record(uint64_t address, uint64_t count, uint8_t header, const Shape& shape) {
  if (shape.is_record)
    out_.sightings.emplace_back(address, static_cast<uint32_t>(count), shape.number, header);
  if (!shape.slots.empty()) add_pending(address, count, shape);
}

void Claims::add(uint64_t address, const Shape& shape, uint64_t count, uint64_t header) {
  const uint64_t word = memory_.word_size();
  const auto reject = [&] { ++out_.bad_pointers; };
  RegionClaims* claims = claims_at(address);
  const uint64_t size = count == 1 ? shape.own_size : shape.type->size * count;
  if (claims == nullptr || size > claims->range.end - address || count > UINT32_MAX)
    return reject();
  // What is alive on a stack has a name, and is counted by that.
  if (size == 0 || (claims->place == Place::kStack && count == 1)) return;
  const AddressRange range{address, address + size};
  if (claims->claimed.test(range.begin) && claims->claimed.test(range.end - 1)) return;
  bool is_alone = false;
  if (heap_.manages(address)) {
    const std::optional<AddressRange> block = heap_.block_at(address);
    if (!block || range.end > block->end) return reject();
    heap_.mark_reached(*block);
    is_alone = count == 1 && address - block->begin <= std::max<uint64_t>(header, 3 * word) &&
               block->end - range.end < 4 * word;
    header = address - block->begin;
  } else if (memory_.bytes(range.end - 1, 1).empty()) {
    return reject();
  }
  if ((shape.is_record || !shape.slots.empty()) && claims->claimed.fill(range) && shape.is_record)
    enclosers_.push_back(range);
  record(address, count,
         is_alone && header < Sighting::kInsideAnother ? header : Sighting::kInPlace, shape);
}

void Claims::add_variable(AddressRange range, const Shape& element) {
  // It may run over from one region into the next, as from .data into .bss.
  for (uint64_t at = range.begin; RegionClaims* claims = at < range.end ? claims_at(at) : nullptr;
       at = claims->range.end) {
    claims->claimed.fill({at, std::min(range.end, claims->range.end)});
  }
  record(range.begin, range.size() / element.type->size, Sighting::kInPlace, element);
}

void Claims::add_vacancy(AddressRange range) {
  const AddressRange granules{round_up(range.begin, 1 << kClaimShift), range.end};
  RegionClaims* claims = claims_at(range.begin);
  if (claims != nullptr && granules.begin < granules.end && range.end <= claims->range.end &&
      claims->claimed.fill(granules))
    vacant_.push_back(range);
}

bool Claims::add_node(uint64_t node) {
  tick();
  RegionClaims* claims = claims_at(node);
  return claims != nullptr && node % memory_.word_size() == 0 &&
         (!heap_.manages(node) || heap_.block_at(node)) && !claims->claimed.fill({node, node + 1});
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
