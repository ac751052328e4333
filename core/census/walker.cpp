#include "census/walker.h"

#include <absl/container/flat_hash_set.h>

#include "analysis/dynamic_type.h"
#include "analysis/library.h"
#include "support/error.h"

namespace padlens {
namespace {

constexpr unsigned kClaimShift = 2;
constexpr uint64_t kLargestRegion = uint64_t{64} << 30;

class Walker {
 public:
  Walker(Host& host, Program& program, AddressSpace& space, Progress& progress, Population& out)
      : host_(host),
        program_(program),
        space_(space),
        progress_(progress),
        out_(out),
        shapes_(out.shapes),
        target_(program.module(0).info->target()),
        image_(space, target_),
        heap_(image_, space, program, progress),
        word_(target_.pointer_size) {}

  void run() {
    find_vtables();
    add_roots();
    drain();
    // Whole blocks first, as one of them may be the vector that another belongs to.
    heap_.for_each_unreached([&](AddressRange block) { try_vtable(block.begin, block, true); });
    heap_.for_each_unreached([&](AddressRange block) { search_vtables(block); });
    if (heap_.bytes_in_use() == 0) search_foreign_heaps();
    drop_enclosed();
    out_.heap_bytes = heap_.bytes_in_use();
    heap_.for_each_unreached([&](AddressRange block) { out_.unattributed_bytes += block.size(); });
    out_.problems.insert(out_.problems.end(), heap_.problems().begin(), heap_.problems().end());
  }

 private:
  struct Territory {
    AddressRange range;
    Place place;
    AddressBits claimed;
  };

  struct Vtable {
    const Shape* shape = nullptr;
    uint64_t offset = 0;
  };

  Territory* territory_at(uint64_t address) {
    if (last_territory_ != nullptr && last_territory_->range.contains(address)) [[likely]]
      return last_territory_;
    const Region* region = space_.region_at(address);
    if (region == nullptr || region->range.size() > kLargestRegion) return nullptr;
    auto known = territories_.find(region->range.begin);
    if (known == territories_.end()) {
      known = territories_
                  .emplace(region->range.begin, Territory{region->range,
                                                          space_.place_of(*region),
                                                          {region->range, kClaimShift}})
                  .first;
    }
    return last_territory_ = &known->second;
  }

  void find_vtables() {
    for (size_t i = 0; i < program_.module_count(); ++i) {
      Module& module = program_.module(i);
      if (!module.bias || !is_counted(module)) continue;
      for (const Symbol& symbol : module.info->symbols()) {
        if (symbol.name.starts_with("_ZTV"))
          vtable_ranges_.push_back(
              {symbol.address + *module.bias, symbol.address + *module.bias + symbol.size + 1});
      }
    }
    std::ranges::sort(vtable_ranges_, {}, &AddressRange::begin);
  }

  Vtable vtable_at(uint64_t pointer) {
    const auto [entry, is_new] = vtables_.try_emplace(pointer);
    if (const auto owner =
            is_new ? owner_of_vtable(pointer, target_, space_, program_) : std::nullopt;
        owner && owner->type != nullptr) {
      entry->second = {&shapes_.of(*owner->type), owner->offset};
    }
    return entry->second;
  }

  bool is_in_a_vtable(uint64_t pointer) const {
    if (vtable_ranges_.empty() || pointer < vtable_ranges_.front().begin ||
        pointer >= vtable_ranges_.back().end)
      return false;
    return std::ranges::upper_bound(vtable_ranges_, pointer, {}, &AddressRange::begin)[-1].contains(
        pointer);
  }

  // Returns the size of the object found there, if any.
  uint64_t try_vtable(uint64_t address, AddressRange block, bool must_fill_block) {
    const uint64_t pointer = image_.word(address);
    const Vtable vtable = is_in_a_vtable(pointer) ? vtable_at(pointer) : Vtable();
    if (vtable.shape == nullptr || vtable.offset != 0) return 0;
    const uint64_t size = vtable.shape->type->size;
    if (size > block.end - address ||
        (must_fill_block && block.size() >= 2 * GlibcHeap::footprint(size, word_) - word_))
      return 0;
    if (must_fill_block && block.size() >= 2 * size && image_.word(address + size) == pointer)
      return 0;
    add(address, *vtable.shape, 1, 0);
    drain();
    return vtable.shape->own_size;
  }

  void search_vtables(AddressRange block) {
    for (uint64_t at = block.begin; !vtable_ranges_.empty() && at + word_ <= block.end;) {
      if (at % (1 << 20) == 0) progress_.step("Looking for vtable pointers", 0, 0);
      at += std::max<uint64_t>(round_up(try_vtable(at, block, false), word_), word_);
    }
  }

  void search_foreign_heaps() {
    bool has_heap = false;
    for (const Region& region : space_.regions()) {
      constexpr uint64_t kScratch = 128 << 10;
      if (!region.is_writable || space_.place_of(region) != Place::kHeap ||
          heap_.manages(region.range.end - 1))
        continue;
      has_heap |= region.range.size() > kScratch;
      search_vtables(region.range);
    }
    if (has_heap)
      out_.problems.emplace_back(
          "no glibc heap was found, so freed objects cannot be told from live ones");
  }

  void add_roots() {
    const std::vector<ThreadStack> stacks = whole_stacks(host_);
    std::vector<Root> roots = find_locals(stacks, program_);
    for (size_t i = 0; i < program_.module_count(); ++i) {
      Module& module = program_.module(i);
      if (is_counted(module))
        std::ranges::move(find_globals(module, i == 0 ? stacks : std::vector<ThreadStack>()),
                          std::back_inserter(roots));
    }
    absl::flat_hash_set<uint64_t> seen;
    uint64_t unreadable = 0;
    for (const Root& root : roots) {
      const Type* element = root.type;
      while (element->is(Kind::kArray)) element = element->bare().element;
      const Shape& shape = shapes_.of(*element);
      if (!root.address && !root.value && (shape.is_record || !shape.slots.empty())) ++unreadable;
      if (!root.address && shape.slots.size() == 1 && element->is_pointer())
        register_pointers_.emplace_back(root.value.value_or(0), &shape.slots.front());
      if (!root.address || root.type->size == 0 || (!shape.is_record && shape.slots.empty()) ||
          !seen.insert(*root.address).second)
        continue;
      if (image_.bytes(*root.address, 1).empty()) {
        ++unreadable;
        continue;
      }
      // A variable may run over from one region into the next, as from .data into .bss.
      const AddressRange range{*root.address, *root.address + root.type->size};
      for (uint64_t at = range.begin;
           Territory* territory = at < range.end ? territory_at(at) : nullptr;
           at = territory->range.end) {
        territory->claimed.fill({at, std::min(range.end, territory->range.end)});
      }
      record(range.begin, root.type->size / element->size, Sighting::kInPlace, shape);
    }
    for (const auto& [pointer, slot] : register_pointers_)
      follow(pointer, shapes_.target_of(*slot));
    if (unreadable != 0)
      out_.problems.push_back(
          fmt::format("skipped {} that could not be read", counted(unreadable, "variable")));
  }

  void record(uint64_t address, uint64_t count, uint8_t header, const Shape& shape) {
    if (shape.is_record)
      out_.sightings.emplace_back(address, static_cast<uint32_t>(count), shape.number, header);
    if (!shape.slots.empty()) pending_.emplace_back(address, count, &shape);
  }

  // Returns false if there can be no such objects there, or they are known.
  bool add(uint64_t address, const Shape& shape, uint64_t count, uint64_t header) {
    Territory* territory = territory_at(address);
    const uint64_t size = count == 1 ? shape.own_size : shape.type->size * count;
    if (territory == nullptr || size > territory->range.end - address || count > UINT32_MAX)
      return reject();
    // What is alive on a stack has a name, and is counted by that.
    if (size == 0 || (territory->place == Place::kStack && count == 1)) return false;
    const AddressRange range{address, address + size};
    if (territory->claimed.test(range.begin) && territory->claimed.test(range.end - 1))
      return false;
    bool is_alone = false;
    if (heap_.manages(address)) {
      const std::optional<AddressRange> block = heap_.block_at(address);
      if (!block || range.end > block->end) return reject();
      heap_.mark_reached(*block);
      is_alone = count == 1 &&
                 address - block->begin <= std::max<uint64_t>(header, uint64_t{3} * word_) &&
                 block->end - range.end < uint64_t{4} * word_;
      header = address - block->begin;
    } else if (image_.bytes(range.end - 1, 1).empty()) {
      return reject();
    }
    if ((shape.is_record || !shape.slots.empty()) && territory->claimed.fill(range) &&
        shape.is_record)
      enclosers_.push_back(range);
    record(address, count,
           is_alone && header < Sighting::kInsideAnother ? header : Sighting::kInPlace, shape);
    return true;
  }

  bool reject() {
    ++out_.bad_pointers;
    return false;
  }

  void follow(uint64_t pointer, const Shape& target) {
    if (pointer == 0 || target.own_size == 0) return;
    if (target.is_dynamic) {
      const Vtable vtable = vtable_at(image_.word(pointer));
      if (vtable.shape != nullptr) add(pointer - vtable.offset, *vtable.shape, 1, 0);
    } else if (target.is_record || !target.slots.empty()) {
      if ((pointer & (std::min<uint64_t>(target.type->align, word_) - 1)) == 0)
        add(pointer, target, 1, 0);
    } else if (const auto block = heap_.block_at(pointer)) {
      heap_.mark_reached(*block);
    }
  }

  // Nearly every pointer misses the cache, so several wait here while their memory is fetched.
  void follow_soon(uint64_t pointer, const Shape& target) {
    if (leads_taken_ + leads_.size() == leads_added_) follow_oldest();
    if (last_territory_ != nullptr) last_territory_->claimed.prefetch(pointer);
    heap_.prefetch(pointer);
    image_.prefetch(pointer - word_);
    if (!target.slots.empty()) image_.prefetch(pointer + target.slots.back().offset);
    leads_[leads_added_++ % leads_.size()] = {pointer, &target};
  }

  void follow_oldest() {
    const auto [pointer, target] = leads_[leads_taken_++ % leads_.size()];
    follow(pointer, *target);
  }

  void add_range(uint64_t begin, uint64_t end, const Shape& element) {
    const uint64_t size = element.type->size;
    if (size == 0 || end < begin || (end - begin) % size != 0) return;
    if (const auto block = heap_.block_at(begin)) heap_.mark_reached(*block);
    if (begin != end) add(begin, element, (end - begin) / size, 0);
  }

  // Pointers into the spare capacity, such as end(), lead to no object.
  void add_vector(uint64_t begin, uint64_t end, const Shape& element) {
    add_range(begin, end, element);
    const std::optional<AddressRange> block = heap_.block_at(begin);
    if (!block || block->begin != begin || end < begin || !block->contains(end)) return;
    const AddressRange spare{round_up(end, 1 << kClaimShift), block->end};
    Territory* territory = territory_at(begin);
    if (territory != nullptr && spare.begin < spare.end && spare.end <= territory->range.end &&
        territory->claimed.fill(spare))
      vacant_.push_back({end, block->end});
  }

  // An iterator is a position, the bounds of its piece, and that piece's place in the map.
  void add_deque(uint64_t first, uint64_t last, const Shape& element) {
    const uint64_t piece_size = image_.word(first + (2 * word_)) - image_.word(first + word_);
    const uint64_t first_piece = image_.word(first + (3 * word_));
    const uint64_t last_piece = image_.word(last + (3 * word_));
    const std::optional<AddressRange> map = heap_.block_at(first_piece);
    if (!map || !map->contains(last_piece)) return;
    heap_.mark_reached(*map);
    for (uint64_t piece = first_piece; piece <= last_piece; piece += word_) {
      add_range(image_.word(piece == first_piece ? first : piece),
                piece == last_piece ? image_.word(last) : image_.word(piece) + piece_size, element);
    }
  }

  void add_indexed_deque(uint64_t pieces, uint64_t first, uint64_t count, const Shape& element) {
    const uint64_t size = std::max<uint64_t>(element.type->size, 1);
    const uint64_t per_piece = size < 256 ? 4096 / size : 16;
    const std::optional<AddressRange> map = heap_.block_at(pieces);
    if (!map) return;
    heap_.mark_reached(*map);
    for (uint64_t index = first, run = 0; index - first < count; index += run) {
      const uint64_t link = pieces + (index / per_piece * word_);
      if (!map->contains(link)) return;
      run = std::min(per_piece - (index % per_piece), count - (index - first));
      const uint64_t begin = image_.word(link) + (index % per_piece * size);
      add_range(begin, begin + (run * size), element);
    }
  }

  // A node's header is claimed too, so that a cycle ends.
  bool add_node(uint64_t node, const Slot& slot, uint64_t home) {
    Territory* territory = node - home > 2 * word_ && node != 0 ? territory_at(node) : nullptr;
    if (territory == nullptr || node % word_ != 0 || (heap_.manages(node) && !heap_.block_at(node)))
      return false;
    if (territory->claimed.fill({node, node + 1})) return false;
    add(node + slot.node_header, shapes_.target_of(slot), 1, slot.node_header);
    return true;
  }

  void add_nodes(uint64_t link, const Slot& slot) {
    // Breadth first, so that a tree's nodes can be fetched ahead.
    constexpr size_t kAhead = 8;
    nodes_.assign(1, image_.word(link));
    for (; !nodes_.empty(); nodes_.pop_front()) {
      const uint64_t node = nodes_.front();
      if (nodes_.size() > kAhead) image_.prefetch(nodes_[kAhead]);
      if (!add_node(node, slot, link - slot.second)) continue;
      for (unsigned side = 0; side < (slot.kind == Slot::Kind::kTree ? 2 : 1); ++side) {
        if (const uint64_t next = image_.word(node + slot.second + (side * word_)))
          nodes_.push_back(next);
      }
      tick();
    }
  }

  void add_choice(uint64_t address, const Type& choice) {
    const ByteView bytes = image_.bytes(address, choice.size);
    if (bytes.empty()) return;
    Content content({{bytes.begin(), bytes.end()}});
    const std::optional<ChoiceState> state = choice_state({&choice, {}}, content);
    if (!state || !state->active) return;
    const Shape& held = shapes_.of(*state->active->type);
    record(address + state->active->offset.floor_bytes(), 1, Sighting::kInsideAnother, held);
  }

  void visit(uint64_t address, const Shape& shape) {
    for (const Slot& slot : shape.slots) {
      const uint64_t at = address + slot.offset;
      switch (slot.kind) {
        case Slot::Kind::kPointer:
          if (const uint64_t pointer = image_.word(at); pointer != 0)
            follow_soon(pointer, shapes_.target_of(slot));
          break;
        case Slot::Kind::kArray:
          pending_.emplace_back(at, slot.count, slot.target);
          break;
        case Slot::Kind::kChoice:
          add_choice(at, *slot.type);
          break;
        case Slot::Kind::kVector:
          add_vector(image_.word(at), image_.word(address + slot.second), shapes_.target_of(slot));
          break;
        case Slot::Kind::kDeque:
          add_deque(at, address + slot.second, shapes_.target_of(slot));
          break;
        case Slot::Kind::kIndexedDeque:
          add_indexed_deque(image_.word(at), image_.word(address + slot.second),
                            image_.word(address + slot.second + word_), shapes_.target_of(slot));
          break;
        case Slot::Kind::kChain:
        case Slot::Kind::kTree:
          add_nodes(at, slot);
          break;
      }
    }
  }

  void tick() {
    if (++steps_ % (1 << 16) == 0) progress_.step("Objects found", out_.sightings.size(), 0);
  }

  // One element at a time, so that a huge array of pointers does not fill the list.
  void drain() {
    while (!pending_.empty() || leads_taken_ != leads_added_) {
      if (pending_.empty()) {
        follow_oldest();
        continue;
      }
      auto& [next, left, pending_shape] = pending_.back();
      const Shape& shape = *pending_shape;
      const uint64_t address = std::exchange(next, next + shape.type->size);
      if (--left == 0) pending_.pop_back();
      visit(address, shape);
      tick();
    }
  }

  // A pointer to a member or an element may have been met before the object around it.
  void drop_enclosed() {
    std::ranges::sort(enclosers_, {},
                      [](AddressRange range) { return std::pair(range.begin, ~range.end); });
    std::vector<AddressRange> outermost;
    for (const AddressRange range : enclosers_) {
      if (outermost.empty() || range.end > outermost.back().end) outermost.push_back(range);
    }
    if (outermost.empty() && vacant_.empty()) return;
    std::ranges::sort(vacant_, {}, &AddressRange::begin);
    std::erase_if(out_.sightings, [&](const Sighting& sighting) {
      const auto room =
          std::ranges::upper_bound(vacant_, sighting.address, {}, &AddressRange::begin);
      if (room != vacant_.begin() && room[-1].contains(sighting.address)) return true;
      const auto after =
          std::ranges::upper_bound(outermost, sighting.address, {}, &AddressRange::begin);
      const uint64_t size = shapes_[sighting.shape].own_size * sighting.count;
      return after != outermost.begin() && sighting.address + size <= after[-1].end &&
             size < after[-1].size() && sighting.header != Sighting::kInsideAnother;
    });
  }

  Host& host_;
  Program& program_;
  AddressSpace& space_;
  Progress& progress_;
  Population& out_;
  Shapes& shapes_;
  const Target& target_;
  Image image_;
  GlibcHeap heap_;
  uint64_t word_;
  std::map<uint64_t, Territory> territories_;
  Territory* last_territory_ = nullptr;
  std::vector<AddressRange> vtable_ranges_;
  absl::flat_hash_map<uint64_t, Vtable> vtables_;
  std::vector<std::pair<uint64_t, const Slot*>> register_pointers_;
  // Rows of objects whose pointers are yet to be followed: an address, a count and a shape.
  std::vector<std::tuple<uint64_t, uint64_t, const Shape*>> pending_;
  std::array<std::pair<uint64_t, const Shape*>, 16> leads_{};
  uint64_t leads_added_ = 0;
  uint64_t leads_taken_ = 0;
  std::deque<uint64_t> nodes_;
  std::vector<AddressRange> enclosers_;
  std::vector<AddressRange> vacant_;
  uint64_t steps_ = 0;
};

}  // namespace

void walk(Host& host, Program& program, AddressSpace& space, Progress& progress,
          Population& population) {
  Walker(host, program, space, progress, population).run();
}

}  // namespace padlens
