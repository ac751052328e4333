// The walk's book: which label each block has so far, and which objects are yet to be looked into.
//
// A block has one label at a time, so nothing in the heap can count twice, and a better claim
// simply replaces a worse one. Objects that have no block to themselves are kept in a list. Those
// that turn out to lie inside another are dropped from it at the end.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "value/graph/block_queue.h"
#include "value/graph/population.h"

namespace padlens {

struct Route;

// A slot, in the objects that one route leads to. It remembers what it led to last, since the next
// object is nearly always alike.
struct Site {
  Slot::Kind kind = Slot::Kind::kPointer;
  uint64_t offset = 0;
  const Slot* slot = nullptr;    // Null for a word that no type declares as a pointer.
  const Shape* owner = nullptr;  // The shape that has the slot.
  Origin origin;                 // Of what it leads to.
  bool can_take_hint = false;
  // It belongs to a library with no debug info, so the program's types say nothing of its blocks.
  bool is_foreign = false;
  const Shape* hint = nullptr;
  const Shape* target = nullptr;  // Filled in on first use.

  Route* usual = nullptr;
  uint64_t usual_size = 0;  // Of the blocks that take the usual route with no more checks.
  uint32_t agreeable_label = Population::kUnreached;
  uint64_t exact_fits = 0;
  uint64_t other_fits = 0;
};

// A label, with the sites of its shape.
struct Route : Label {
  std::vector<Site> sites;
  bool has_pointers = false;  // In its shape or its tail.
  // What walks the elements of its tail.
  Route* tail = nullptr;
  // The first few blocks that got the label.
  std::vector<uint32_t> examples;
};

class Claims {
 public:
  Claims(AddressSpace& space, Progress& progress, std::span<const Hint> hints, Population& out);

  uint32_t holder_named(const std::string& name);
  // The origin of what a member leads to. One with no name leaves it as it is.
  Origin through(Origin origin, const std::string& member);
  const Shape* hint_for(const Origin& origin) const;
  Route& route(const Shape* shape, Form form, uint64_t offset, Origin origin);
  Route& route_of(uint32_t block) { return *routes_[out_.marks.label_of(block)]; }
  bool is_claimed(uint32_t block) const {
    return out_.marks.label_of(block) != Population::kUnreached;
  }
  const std::vector<std::unique_ptr<Route>>& routes() const { return routes_; }

  // Gives a block its label, and queues its objects.
  void claim(const HeapBlock& block, Route& route, uint64_t count);
  // Says only who holds it, and only if nothing is known of it yet.
  void hold(const HeapBlock& block, Origin origin);
  // The bytes of a block that its label accounts for.
  AddressRange extent_of(const HeapBlock& block);

  void add_variable(AddressRange range, const Shape& element, Origin origin);
  // Call once all variables are added.
  void sort_variables();
  // Objects with no block to themselves. Returns false if they are known, or cannot be there.
  bool add_loose(uint64_t address, uint64_t count, const Shape& shape, Origin origin);
  bool is_loose(uint64_t address, const Shape& shape) const {
    return loose_.contains({address, 2 * shape.number});
  }
  const std::vector<Sighting>& variables() const { return variables_; }
  void add_held(uint64_t address, const Shape& shape, Origin origin);
  void skip_pointer() { ++out_.bad_pointers; }

  // The row of objects, in a variable or a block, that is known to cover an address.
  std::optional<Sighting> known_at(uint64_t address, const std::optional<HeapBlock>& block);

  struct Pending {
    uint64_t address;
    uint64_t count;
    Route* route;
  };
  void queue(uint64_t address, uint64_t count, Route& route) {
    if (count != 0 && !route.shape->slots.empty()) pending_.push_back({address, count, &route});
  }
  // The next object whose pointers are yet to be followed. Its route is null if there is none.
  std::pair<uint64_t, Route*> take_pending();
  void tick(uint64_t work = 1) {
    if ((steps_ += work) < 1 << 16) return;
    steps_ = 0;
    progress_.step("Explaining the heap", claimed_bytes_, blocks_.bytes_in_use());
  }
  void prefetch_mark(uint64_t address) const {
    const uint32_t number = blocks_.number_at(address);
    if (number == BlockList::kNone) return;
    out_.marks.prefetch(number);
    blocks_.prefetch_block(number);
  }

  // From now on, each block that gets its first label is listed here.
  std::vector<uint32_t>& watch_new_blocks() { return new_blocks_.emplace(); }
  uint64_t unclaimed_bytes() const { return blocks_.bytes_in_use() - claimed_bytes_; }
  bool is_all_claimed() const { return unclaimed_bytes() == 0; }

  // Leaves the population complete.
  void finish();

 private:
  void add_sites(Route& route);

  void queue_objects(uint64_t block_start, Route& route, uint64_t count);
  bool is_in_use(AddressRange range);

  AddressSpace& space_;
  Progress& progress_;
  Population& out_;
  const BlockList& blocks_;
  absl::flat_hash_map<std::string, uint32_t> holder_numbers_;
  absl::flat_hash_map<uint32_t, const Shape*> hints_;
  std::vector<std::unique_ptr<Route>> routes_;
  absl::flat_hash_map<std::tuple<const Shape*, Form, uint64_t, Origin>, Route*> routes_by_label_;
  Route* last_route_ = nullptr;
  std::vector<Sighting> variables_;
  absl::flat_hash_set<std::pair<uint64_t, uint32_t>> loose_;
  std::vector<Region> dead_stacks_;
  std::vector<Pending> pending_;
  BlockQueue waiting_blocks_;
  std::optional<std::vector<uint32_t>> new_blocks_;

  uint64_t claimed_bytes_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace padlens
