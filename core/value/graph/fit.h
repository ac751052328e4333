// How well the bytes at an address bear out a type.
//
// Each member makes a prediction: a pointer is null or leads to something of its type, a bool is 0
// or 1, a number is no pointer. A prediction that comes true earns about as many points as there
// were bits of luck needed for other data to pass, and one that fails loses as many. No failure is
// final, since real objects have members that were never set and pointers that dangle.
#pragma once

#include "value/graph/claims.h"

namespace padlens {

struct Score {
  float total = 0;
  // The part that pointers and text have earned. Almost any bytes can pass for numbers.
  float structure = 0;
  float against = 0;  // The part that failed predictions have lost.

  void add(float points) {
    total += points;
    against += std::min(points, 0.0F);
  }

  Score& operator+=(Score other) {
    total += other.total;
    structure += other.structure;
    against += other.against;
    return *this;
  }
};

class Fit {
 public:
  Fit(AddressSpace& space, const BlockList& blocks, Shapes& shapes, Claims& claims)
      : space_(space),
        memory_(space.memory()),
        blocks_(blocks),
        shapes_(shapes),
        claims_(claims),
        word_(memory_.word_size()) {}

  // Of one object in a block. Pointers to blocks of no known type are followed `depth` times.
  Score of(const Shape& shape, uint64_t address, const HeapBlock& block, unsigned depth);
  // The same with the start of its flexible array.
  Score with_tail(const Shape& shape, uint64_t address, const HeapBlock& block, unsigned depth);
  // Of a C string from `address` on, as all that the block is for.
  Score of_text(uint64_t address, const HeapBlock& block);
  // Whether what speaks against it is less than one wild pointer.
  bool is_plausible(const Shape& shape, uint64_t address, const HeapBlock& block) {
    return shape.is_plain() || of(shape, address, block, 0).total > -5;
  }

  // For an object with no block of its own, where no size can tell a stale pointer from a good one.
  bool may_be_at(const Shape& shape, uint64_t address, Evidence evidence);

  // For each of the first words, whether it is zero, a pointer or another number.
  uint64_t pattern_of(AddressRange object);
  // The length of the printable text there, up to a null or the end. Zero if it is no such text.
  uint64_t text_length(AddressRange range);

 private:
  struct Check {
    enum class Kind : uint8_t {
      kPointer,
      kLibraryPointer,  // It may stand past an end, or lead to a base of a node.
      kVtablePointer,
      kUnionPointer,
      kNoPointer,
      kBool,
      kEnum,
      kInteger,
      kFloat,
      kCharacters,
    };

    Kind kind;
    uint64_t offset;
    const Type* type = nullptr;
    const Shape* target = nullptr;  // Filled in on first use.
    float penalty = 0;              // Of a pointer where there should be none.
  };

  // The object whose member is being judged.
  struct Subject {
    const Shape& shape;
    uint64_t address;
    const HeapBlock& block;
    unsigned depth;
  };

  std::vector<Check>& checks_of(const Shape& shape);
  Place place_of(uint64_t pointer);
  bool is_pointer(uint64_t word);
  float score_pointer(uint64_t pointer, const Shape& target, const Subject& subject);
  float score_untyped_pointer(uint64_t pointer, const Shape& target,
                              const std::optional<HeapBlock>& block);
  float score_unknown_block(uint64_t pointer, const Shape& target, const HeapBlock& block,
                            unsigned depth);
  float score_union(std::span<Check> members, uint64_t word, const Subject& subject);
  const Shape& target_of(Check& check);
  float score_number(const Check& check, uint64_t address);

  AddressSpace& space_;
  Memory& memory_;
  const BlockList& blocks_;
  Shapes& shapes_;
  Claims& claims_;
  uint64_t word_;
  // By the number of the shape.
  std::deque<std::optional<std::vector<Check>>> checks_;
  absl::flat_hash_set<uint64_t> vicinities_;
  absl::flat_hash_map<uint64_t, Place> places_;  // By page.
};

// Void, a record that is only declared, or a character: a pointer to one may lead to anything.
bool says_nothing(const Shape& pointee);

}  // namespace padlens
