#include "value/graph/claims.h"

#include "support/error.h"
#include "support/huge_pages.h"

namespace padlens {

void BlockMarks::resize(size_t blocks) {
  reserve_large(marks_, blocks);
  marks_.resize(blocks);
}

Claims::Claims(AddressSpace& space, Progress& progress, std::span<const Hint> hints,
               Population& out)
    : space_(space),
      progress_(progress),
      out_(out),
      blocks_(out.heap->blocks),
      dead_stacks_(space.dead_stacks()),
      waiting_blocks_(blocks_.number_count()) {
  out_.marks.resize(blocks_.number_count());
  route(nullptr, Form::kUnknown, 0, {.is_reachable = false});
  for (const Hint& hint : hints) hints_[holder_named(hint.holder)] = &out_.shapes.of(*hint.type);
}

uint32_t Claims::holder_named(const std::string& name) {
  const auto [entry, is_new] = holder_numbers_.try_emplace(name, out_.holders.size());
  if (is_new) out_.holders.push_back(name);
  return entry->second;
}

Origin Claims::through(Origin origin, const std::string& member) {
  if (member.empty()) return origin;
  // The outer holder only sharpens inference, so it is what a vast program does without.
  const bool has_room = routes_.size() < BlockMarks::kMostLabels / 4;
  origin.outer_holder = has_room ? origin.holder : Origin::kNobody;
  origin.holder = holder_named(member);
  return origin;
}

const Shape* Claims::hint_for(const Origin& origin) const {
  const auto found = hints_.find(origin.holder);
  return found != hints_.end() ? found->second : nullptr;
}

Route& Claims::route(const Shape* shape, Form form, uint64_t offset, Origin origin) {
  if (shape == nullptr) origin.evidence = Evidence::kNone;
  // A whole group of blocks asks for the same one.
  if (last_route_ != nullptr && last_route_->shape == shape && last_route_->form == form &&
      last_route_->offset == offset && last_route_->origin == origin)
    return *last_route_;
  const auto [entry, is_new] = routes_by_label_.try_emplace({shape, form, offset, origin});
  if (!is_new) return *(last_route_ = entry->second);
  if (routes_.size() == BlockMarks::kMostLabels)
    fail("the heap has more than {} kinds of block, which is the limit.", routes_.size());
  const Label label{shape, form, offset, origin, static_cast<uint32_t>(routes_.size())};
  Route& route = *(entry->second = routes_.emplace_back(new Route{label}).get());
  if (shape != nullptr) add_sites(route);
  return route;
}

void Claims::add_sites(Route& route) {
  const Shape& shape = *route.shape;
  route.has_pointers =
      route.form != Form::kBuckets &&
      (!shape.slots.empty() || (shape.tail != nullptr && !shape.tail->slots.empty()));
  for (const Slot& slot : shape.slots) {
    const std::string name = name_of(slot, shape);
    const Origin origin = through(route.origin, name);
    // A hint for a container or an array is one for the plain pointers in it.
    const bool takes_hint = !name.empty() || !shape.is_record || shape.slots.size() == 1;
    route.sites.push_back({.kind = slot.kind,
                           .offset = slot.offset,
                           .slot = &slot,
                           .owner = &shape,
                           .origin = origin,
                           .can_take_hint = takes_hint,
                           .hint = takes_hint ? hint_for(origin) : nullptr});
    // A link to the next of its kind leaves a whole list with the member that holds its first.
    const Type* pointer = slot.kind == Slot::Kind::kPointer ? slot.type : nullptr;
    if (pointer != nullptr && slot.owner != nullptr && route.origin.holder != Origin::kNobody &&
        pointer->name.contains(slot.owner->name) &&
        out_.shapes.target_of(slot).type->name == slot.owner->name)
      route.sites.back().origin = route.origin;
  }
}

void Claims::claim(const HeapBlock& block, Route& route, uint64_t count) {
  constexpr size_t kExamples = 16;
  // Below this, the walk is following a chain, and there is nothing to put in order.
  constexpr size_t kFewPending = 8;
  if (!is_claimed(block.number)) {
    claimed_bytes_ += block.size();
    if (new_blocks_) new_blocks_->push_back(block.number);
  }
  out_.marks.set(block.number, route.number, count);
  if (route.examples.size() < kExamples) route.examples.push_back(block.number);
  if (!route.has_pointers) return;
  if (waiting_blocks_.is_just_passed(block.number) ||
      (waiting_blocks_.empty() && pending_.size() < kFewPending &&
       (pending_.empty() || pending_.back().count < kFewPending))) {
    queue_objects(block.range.begin, route, count);
  } else {
    waiting_blocks_.add(block.number);
  }
}

void Claims::queue_objects(uint64_t block_start, Route& route, uint64_t count) {
  const uint64_t address = block_start + route.offset;
  if (route.form != Form::kObject) return queue(address, count, route);
  queue(address, 1, route);
  if (count == 0) return;
  if (route.tail == nullptr) {
    const std::string member =
        route.shape->type->name + "." + route.shape->type->as_record()->members.back().name;
    route.tail = &this->route(route.shape->tail, Form::kArray, 0, through(route.origin, member));
  }
  queue(address + route.shape->tail_offset, count, *route.tail);
}

void Claims::hold(const HeapBlock& block, Origin origin) {
  if (!is_claimed(block.number)) claim(block, route(nullptr, Form::kUnknown, 0, origin), 0);
}

AddressRange Claims::extent_of(const HeapBlock& block) {
  const Route& label = route_of(block.number);
  if (label.shape == nullptr || label.form == Form::kBuckets) return block.range;
  uint64_t end = block.range.begin + label.offset;
  for_each_row(label, block.range.begin, out_.marks.count_of(block.number),
               [&](const Sighting& row) { end = std::max(end, row.range().end); });
  return {block.range.begin, std::min(end, block.range.end)};
}

void Claims::add_variable(AddressRange range, const Shape& element, Origin origin) {
  const Sighting row{range.begin, range.size() / element.size(), &element};
  variables_.push_back(row);
  if (element.is_record) out_.in_place.push_back(row);
  queue(row.address, row.count, route(&element, Form::kArray, 0, origin));
}

void Claims::sort_variables() { std::ranges::sort(variables_, {}, &Sighting::address); }

std::optional<Sighting> Claims::known_at(uint64_t address, const std::optional<HeapBlock>& block) {
  std::optional<Sighting> found;
  const auto consider = [&](const Sighting& row) {
    if (row.range().contains(address)) found = row;
  };
  if (block) {
    for_each_row(route_of(block->number), block->range.begin, out_.marks.count_of(block->number),
                 consider);
    if (found) return found;
  }
  const auto after = std::ranges::upper_bound(variables_, address, {}, &Sighting::address);
  if (after != variables_.begin()) consider(after[-1]);
  return found;
}

// Whether objects can be there: in a block, or in memory that no allocator or stack has given up.
bool Claims::is_in_use(AddressRange range) {
  if (range.end < range.begin || find_by_address(dead_stacks_, range.begin) != nullptr)
    return false;
  if (blocks_.manages(range.begin)) {
    const std::optional<HeapBlock> block = blocks_.block_at(range.begin);
    return block && range.end <= block->range.end;
  }
  Memory& memory = space_.memory();
  for (uint64_t at = range.begin; at < range.end;) {
    const Region* region = memory.region_at(at);
    if (region == nullptr) return false;
    at = region->range.end;
  }
  return !memory.bytes(range.begin, 1).empty() && !memory.bytes(range.end - 1, 1).empty();
}

bool Claims::add_loose(uint64_t address, uint64_t count, const Shape& shape, Origin origin) {
  tick();
  if (count == 0 || shape.size() == 0 || count > UINT64_MAX / shape.size()) return false;
  const Sighting row{address, count, &shape, origin.evidence};
  if (!is_in_use(row.range())) {
    skip_pointer();
    return false;
  }
  // A pointer to one element may come before the whole row.
  if (!loose_.emplace(address, (2 * shape.number) + (count > 1 ? 1 : 0)).second) return false;
  if (shape.is_record) out_.in_place.push_back(row);
  queue(address, count, route(&shape, Form::kArray, 0, origin));
  return true;
}

void Claims::add_held(uint64_t address, const Shape& shape, Origin origin) {
  if (shape.is_plain() || !loose_.emplace(address, 2 * shape.number).second) return;
  if (shape.is_record) out_.in_place.push_back({address, 1, &shape, origin.evidence, true});
  queue(address, 1, route(&shape, Form::kArray, 0, origin));
}

// One element at a time, so that a huge array of pointers does not fill the list.
std::pair<uint64_t, Route*> Claims::take_pending() {
  while (pending_.empty()) {
    if (waiting_blocks_.empty()) return {};
    const uint32_t block = waiting_blocks_.take();
    const uint64_t start = blocks_.range_of(block).begin;
    for (const uint64_t ahead : {2048, 2112, 2176}) space_.memory().prefetch(start + ahead);
    if (Route& label = route_of(block); label.has_pointers)
      queue_objects(start, label, out_.marks.count_of(block));
  }
  tick();
  Pending& row = pending_.back();
  const std::pair next(row.address, row.route);
  if (--row.count == 0) {
    pending_.pop_back();
  } else {
    row.address += row.route->shape->size();
  }
  return next;
}

void Claims::finish() {
  loose_ = {};
  std::ranges::stable_sort(out_.in_place, {}, [](const Sighting& row) {
    return std::pair(row.address, ~row.range().end);
  });
  uint64_t taken_up_to = 0;
  std::erase_if(out_.in_place, [&](const Sighting& row) {
    if (row.is_inside_another) return false;
    if (row.address < taken_up_to) return true;
    if (const std::optional<HeapBlock> block = blocks_.block_at(row.address)) {
      const Route& label = route_of(block->number);
      const bool has_objects = label.shape != nullptr && !label.shape->is_plain();
      // Pointers into a container's spare room, such as end(), lead to no object.
      if (has_objects && row.range().end > block->range.begin + label.offset &&
          (is_of_container(label.form) || row.address < extent_of(*block).end))
        return true;
    }
    taken_up_to = row.range().end;
    return false;
  });
  for (const std::unique_ptr<Route>& route : routes_) out_.labels.push_back(*route);
}

}  // namespace padlens
