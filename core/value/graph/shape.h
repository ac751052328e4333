// A type, reduced to what a census needs: where its pointers and containers are.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "value/stdlib/containers.h"
#include "value/stdlib/strings.h"

namespace padlens {

struct Shape;

// A member that may say what kind of object this is, or what a pointer beside it leads to.
struct Tag {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t mask = UINT64_MAX;
};

// A place in an object that leads to other objects.
struct Slot {
  enum class Kind : uint8_t {
    kPointer,
    kUnion,   // A word that only some members of a union have as a pointer.
    kArray,   // `count` elements in place.
    kChoice,  // An optional or a variant.
    kContainer,

    kString,
  };

  Kind kind = Kind::kPointer;
  uint64_t offset = 0;
  // Of the pointer, else of the elements or the choice.
  const Type* type = nullptr;
  mutable const Shape* target = nullptr;  // Filled in on first use.
  uint64_t count = 0;
  Container container;
  std::shared_ptr<const StringLayout> string;
  std::vector<const Type*> alternatives;  // The pointers that a union has there.

  // The innermost record around it that is the program's own and has a name, and its path there.
  // With no such record, the path starts at the shape.
  const Type* owner = nullptr;
  std::string path;
  std::vector<Tag> tags;
  // Whether the walk has met this container or string with anything in it.
  mutable bool was_filled = false;
};

// An array at the end of a record that may go on to the end of the record's block.
struct Tail {
  const Type* element = nullptr;
  uint64_t offset = 0;  // Of the first element that the record's own size leaves out.
};

struct Shape {
  const Type* type = nullptr;
  uint32_t number = 0;
  bool is_record = false;
  bool is_dynamic = false;
  std::vector<Slot> slots;
  std::vector<Tag> tags;

  const Shape* tail = nullptr;
  uint64_t tail_offset = 0;
  // Of a control block that make_shared has made.
  std::optional<SharedBlock> shared;

  struct Inner {
    const Shape* shape;
    uint64_t offset;
    uint64_t count;
  };
  // Its members of record type, those of its bases included.
  std::vector<Inner> parts;

  uint64_t size() const { return type->size; }
  // Numbers or characters: any bytes may be those.
  bool is_plain() const { return !is_record && slots.empty(); }
};

class Shapes {
 public:
  // Records that are declared in a path with this in it are given no slots, and are not counted.
  void ignore_folder(std::string folder) { ignored_folder_ = std::move(folder); }
  bool is_ignored(const Type& record) const;

  const Shape& of(const Type& declared);
  const Shape& target_of(const Slot& slot) {
    return slot.target != nullptr ? *slot.target : resolve(slot);
  }
  const Shape& character(const Target& target);
  const Shape& operator[](uint32_t number) const { return shapes_[number]; }
  size_t size() const { return shapes_.size(); }

  // Whether an `outer` has an `inner` at that offset: as itself, a base, a member or an element, or
  // as the members that it starts with.
  bool holds(const Shape& outer, uint64_t offset, const Shape& inner);

 private:
  const Shape& resolve(const Slot& slot);
  void add_members(const Type& record, Shape& shape);
  void add_member(const Type& type, uint64_t offset, Shape& shape);
  void add_union(const Type& type, uint64_t offset, Shape& shape);
  bool add_library_class(const Type& type, uint64_t offset, Shape& shape);

  std::string ignored_folder_;
  TypeArena arena_;
  const Shape* character_ = nullptr;
  std::deque<Shape> shapes_;
  absl::flat_hash_map<const Type*, const Shape*> by_type_;
  absl::flat_hash_map<std::pair<std::string, uint64_t>, const Shape*> by_name_;
  absl::flat_hash_map<std::tuple<uint32_t, uint64_t, uint32_t>, bool> holdings_;
};

// Past arrays, but not past the typedef that names an element.
const Type& element_type(const Type& type);
// Such as "Edge.inputs_". Empty for a slot that has no name of its own, as in a vector of pointers.
std::string name_of(const Slot& slot, const Shape& shape);
// One number for the values of all the tags of the object at `address`.
uint64_t read_tags(const std::vector<Tag>& tags, uint64_t address, Memory& memory);

}  // namespace padlens
