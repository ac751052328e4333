// A bitmap over a range of addresses.
#pragma once
#include <bit>
#include <optional>

#include "model/address_range.h"

namespace padlens {

// A bit for each granule of a range of addresses.
class AddressBits {
 public:
  AddressBits(AddressRange range, unsigned shift);

  void prefetch(uint64_t address) const {
    if (index(address) / 64 < words_.size()) __builtin_prefetch(&words_[index(address) / 64]);
  }

  bool test(uint64_t address) const {
    return (words_[index(address) / 64] >> (index(address) % 64) & 1) != 0;
  }
  // Whether a granule starts just there, and is set.
  bool is_set_at(uint64_t address) const {
    return index(address) << shift_ == address - begin_ && test(address);
  }
  void set(uint64_t address) {
    words_[index(address) / 64] |= uint64_t{1} << (index(address) % 64);
  }
  void clear(uint64_t address) {
    words_[index(address) / 64] &= ~(uint64_t{1} << (index(address) % 64));
  }
  // Sets every granule that the range touches, and tells whether any was set before.
  bool fill(AddressRange range);
  // The nearest set granule at or below `address`, no further than `reach` bytes.
  std::optional<uint64_t> previous(uint64_t address, uint64_t reach) const;

  // `others` covers the same range, and `visit` may set more of it.
  template <typename Visit>
  void for_each_not_in(const AddressBits& others, const Visit& visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; (word &= ~others.words_[i]) != 0; word &= word - 1)
        visit(begin_ + (((i * 64) + std::countr_zero(word)) << shift_));
    }
  }

 private:
  uint64_t index(uint64_t address) const { return (address - begin_) >> shift_; }

  uint64_t begin_;
  unsigned shift_;
  std::vector<uint64_t> words_;
};

}  // namespace padlens
