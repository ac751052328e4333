// A type, reduced to what a census needs: where its pointers and containers are.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "value/stdlib/containers.h"

namespace padlens {

struct Shape;

// A place in an object that leads to other objects.
struct Slot {
  enum class Kind : uint8_t {
    kPointer,
    kArray,   // `count` elements in place.
    kChoice,  // An optional or a variant.
    kContainer,
  };

  Kind kind = Kind::kPointer;
  uint64_t offset = 0;
  // Of the pointer, else of the elements or the choice.
  const Type* type = nullptr;
  mutable const Shape* target = nullptr;  // Filled in on first use.
  uint64_t count = 0;
  Container container;
};

struct Shape {
  const Type* type = nullptr;
  uint32_t number = 0;
  bool is_record = false;
  bool is_dynamic = false;
  // Less than the size for a shared_ptr's control block, whose storage is an object of its own.
  uint64_t own_size = 0;
  std::vector<Slot> slots;

  struct Inner {
    const Shape* shape;
    uint64_t offset;
    uint64_t count;
  };
  // Its members of record type, those of its bases included.
  std::vector<Inner> parts;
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
  void add_members(const Type& record, Shape& shape);
  void add_member(const Type& type, uint64_t offset, Shape& shape);

  std::deque<Shape> shapes_;
  absl::flat_hash_map<const Type*, const Shape*> by_type_;
  absl::flat_hash_map<std::pair<std::string, uint64_t>, const Shape*> by_name_;
};

}  // namespace padlens
