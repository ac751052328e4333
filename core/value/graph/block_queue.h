// The blocks whose pointers are yet to be followed, handed out in order of address.
//
// A program mostly allocates an object just before or after those that it points to. Going through
// the heap from its start to its end, and round again, therefore finds most of them in the cache.
// Going where the pointers lead would miss it nearly every time.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace padlens {

class BlockQueue {
 public:
  explicit BlockQueue(size_t blocks) : bits_((blocks / 64) + 1), summary_((blocks / 4096) + 1) {}

  bool empty() const { return count_ == 0; }
  // Whether a block lies just behind the last one taken, where the round has passed.
  bool is_just_passed(uint32_t block) const { return position_ - block < 1024; }

  void add(uint32_t block) {
    uint64_t& word = bits_[block / 64];
    count_ += 1 - (word >> (block % 64) & 1);
    word |= uint64_t{1} << (block % 64);
    summary_[block / 4096] |= uint64_t{1} << (block / 64 % 64);
  }

  // There must be one.
  uint32_t take() {
    size_t index = position_ / 64;
    if (bits_[index] == 0) {
      size_t group = index / 64;
      uint64_t words = summary_[group] & UINT64_MAX << (index % 64);
      while (words == 0) words = summary_[group = group + 1 < summary_.size() ? group + 1 : 0];
      index = (group * 64) + std::countr_zero(words);
    }
    position_ = (index * 64) + std::countr_zero(bits_[index]);
    bits_[index] &= bits_[index] - 1;
    if (bits_[index] == 0) summary_[index / 64] &= ~(uint64_t{1} << (index % 64));
    --count_;
    return position_;
  }

 private:
  std::vector<uint64_t> bits_;
  std::vector<uint64_t> summary_;  // A bit for each word of those that is not zero.
  uint64_t count_ = 0;
  uint32_t position_ = 0;
};

}  // namespace padlens
