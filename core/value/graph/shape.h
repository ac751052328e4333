// A type, reduced to what a census needs: where its pointers and containers are.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "model/type.h"

namespace padlens {

struct Shape;

struct Slot {
  enum class Kind : uint8_t {
    kPointer,
    kArray,         // `count` elements in place.
    kChoice,        // An optional or a variant.
    kVector,        // `offset` and `second` hold its begin and its end.
    kDeque,         // They hold iterators to those.
    kIndexedDeque,  // `offset` leads to its pieces; `second` holds its first index, then its size.
    kChain,  // `offset` leads to a node, whose word at `second` leads on, to null or back home.
    kTree,   // `offset` leads to the root, and each node's children are at `second`.
  };

  Kind kind = Kind::kPointer;
  uint64_t offset = 0;
  // Of the pointer, else of the elements or the choice.
  const Type* type = nullptr;
  uint64_t second = 0;
  uint64_t count = 0;
  uint64_t node_header = 0;
  mutable const Shape* target = nullptr;  // Filled in on first use.

  Slot moved_by(uint64_t distance) const {
    Slot moved = *this;
    moved.offset += distance;
    if (kind == Kind::kVector || kind == Kind::kDeque || kind == Kind::kIndexedDeque)
      moved.second += distance;
    return moved;
  }
};

struct Shape {
  const Type* type = nullptr;
  uint32_t number = 0;
  bool is_record = false;
  bool is_dynamic = false;
  // Less than the size for a shared_ptr's control block, whose storage is an object of its own.
  uint64_t own_size = 0;
  std::vector<Slot> slots;

  struct Part {
    const Shape* shape;
    uint64_t offset;
    uint64_t count;
  };
  // Its members of record type, those of its bases included.
  std::vector<Part> parts;
};

class Shapes {
 public:
  const Shape& of(const Type& declared);
  const Shape& target_of(const Slot& slot) {
    return slot.target != nullptr ? *slot.target : resolve(slot);
  }
  const Shape& operator[](uint32_t number) const { return shapes_[number]; }
  size_t size() const { return shapes_.size(); }

 private:
  const Shape& resolve(const Slot& slot);
  void add_members(const Type& record, uint64_t offset, Shape& shape);
  void add_member(const Type& type, uint64_t offset, Shape& shape);

  std::deque<Shape> shapes_;
  absl::flat_hash_map<const Type*, const Shape*> by_type_;
  absl::flat_hash_map<std::pair<std::string, uint64_t>, const Shape*> by_name_;
};

}  // namespace padlens
