// Where the containers and smart pointers of libstdc++ and libc++ keep their elements. They are
// recognised by their members, and a layout that is not recognised gives nothing, never a guess.
#pragma once

#include "model/type.h"
#include "target/memory.h"

namespace padlens {

// Offsets count from the start of the class that has the members.
struct Container {
  enum class Kind : uint8_t {
    kVector,        // `first` and `second` hold its begin and its end.
    kDeque,         // They hold iterators to those.
    kIndexedDeque,  // `first` leads to its pieces; `second` holds its first index, then its size.
    kChain,  // `first` leads to a node, whose word at `second` leads on, to null or back home.
    kTree,   // `first` leads to the root, and each node's children are at `second`.
  };

  Kind kind = Kind::kVector;
  const Type* element = nullptr;
  uint64_t first = 0;
  uint64_t second = 0;
  uint64_t node_header = 0;  // The bytes before the element in a node.
  uint64_t parent_link = 0;  // In a tree's node.
  // Where a vector keeps the end of its room, and a container of nodes its size.
  std::optional<uint64_t> bound;
  // Where a hash table points to its buckets, whose number follows. Each points to some node.
  std::optional<uint64_t> buckets;

  bool has_nodes() const { return kind == Kind::kChain || kind == Kind::kTree; }
  // Whether a link ends a chain of the container at `address`, as it leads nowhere or back there.
  bool is_end(uint64_t link, uint64_t address, uint64_t word_size) const {
    return link == 0 || link - (address + first - second) <= 2 * word_size;
  }
};

// Null unless the member is there, and is a pointer.
const Type* pointee_of(const std::optional<Member>& pointer);

// Of just this class. A std::map, for one, is no container itself but has one as a member.
std::optional<Container> container_of(const Type& record);

// Calls `visit` with each row of elements of a vector or a deque, until it returns false. For a
// deque it also gets the place of the row's entry in the map of pieces.
void for_each_piece(const Container& container, uint64_t address, Memory& memory,
                    const std::function<bool(AddressRange elements, uint64_t map_entry)>& visit);

// The plain pointer inside a smart pointer or a vector's iterator.
std::optional<Member> pointer_inside(const Type& type);

// How many shared_ptrs own the object of a control block. Nothing if that cannot be read.
enum class Library : uint8_t { kGnu, kLlvm };
std::optional<uint64_t> owners_of_shared(uint64_t control_block, Library library, Memory& memory);

// A control block that make_shared has made, with its object inside.
struct SharedBlock {
  const Type* element = nullptr;
  uint64_t offset = 0;
  Library library = Library::kGnu;
};

std::optional<SharedBlock> shared_block_of(const Type& record);
// Whether a heap block is the one that libstdc++ takes at the start, to throw from when memory has
// run out.
bool is_exception_pool(AddressRange block, Memory& memory);

}  // namespace padlens
