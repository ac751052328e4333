// A process's memory for bulk reading: a core's own pages, or copies made as they are needed.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstring>

#include "target/address_space.h"

namespace padlens {

class Image {
 public:
  Image(AddressSpace& space, const Target& target) : space_(space), target_(target) {}

  unsigned word_size() const { return target_.pointer_size; }

  // Empty unless all of it can be read. Valid until the next call.
  ByteView bytes(uint64_t address, uint64_t size) {
    const uint64_t into = address - window_start_;
    if (into < window_.size() && size <= window_.size() - into) [[likely]]
      return window_.subspan(into, size);
    return move_window(address, size);
  }

  // Zero if it cannot be read, which ends any chain of pointers.
  uint64_t word(uint64_t address) {
    const uint64_t into = address - window_start_;
    if (into >= native_words_end_) [[unlikely]]
      return any_word(address);
    uint64_t value = 0;
    std::memcpy(&value, &window_[into], sizeof value);
    return value;
  }

  void prefetch(uint64_t address) const {
    if (address - window_start_ < window_.size())
      __builtin_prefetch(&window_[address - window_start_]);
  }

 private:
  uint64_t any_word(uint64_t address);
  ByteView move_window(uint64_t address, uint64_t size);

  AddressSpace& space_;
  const Target& target_;
  uint64_t window_start_ = 0;
  ByteView window_;
  // Below this offset in the window, a word is one load.
  uint64_t native_words_end_ = 0;
  absl::flat_hash_map<uint64_t, std::vector<uint8_t>> copies_;
  std::vector<uint8_t> spanning_;
};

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
