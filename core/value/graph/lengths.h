// How many elements an array in a heap block has.
//
// The block's size class gives only a range. Within it, an integer beside the pointer decides, or
// else the roundest number. An array may also be filled only in part: its elements then end where
// a member that is named like a length says, or with the last one that is plausible.
#pragma once

#include "value/graph/fit.h"

namespace padlens {

// An array that starts somewhere in a block, and may go on to its end.
struct ArrayPlace {
  const Shape& element;
  uint64_t address;
  const HeapBlock& block;
  // The object that may hold its length, and the member there that leads to it or starts it.
  const Shape* owner = nullptr;
  uint64_t owner_address = 0;
  uint64_t member_offset = 0;
};

struct ArrayLength {
  uint64_t count = 0;
  // Whether an integer of the program's says so.
  bool is_confirmed = false;
};

class Lengths {
 public:
  Lengths(Memory& memory, Fit& fit, const std::vector<Root>& roots)
      : memory_(memory), fit_(fit), roots_(roots) {}

  // Zero unless some number of elements would have been given this block.
  ArrayLength of(const ArrayPlace& array);

 private:
  struct Integer {
    uint64_t place;  // An offset in its record, or the address of a variable.
    uint64_t size;
    bool is_named_like_length;
  };

  const std::vector<Integer>& integers_of(const Shape* owner);
  std::vector<std::pair<uint64_t, bool>> numbers_near(const ArrayPlace& array);
  bool is_zero(const ArrayPlace& array, uint64_t index);
  bool is_plausible(const ArrayPlace& array, uint64_t index);
  uint64_t plausible_count(const ArrayPlace& array, uint64_t count);

  Memory& memory_;
  Fit& fit_;
  const std::vector<Root>& roots_;
  // The variables stand under null.
  std::map<const Shape*, std::vector<Integer>> integers_;
};

}  // namespace padlens
