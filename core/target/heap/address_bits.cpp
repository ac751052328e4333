#include "target/heap/address_bits.h"

#include "support/huge_pages.h"

namespace padlens {

AddressBits::AddressBits(AddressRange range, unsigned shift) : begin_(range.begin), shift_(shift) {
  const size_t count = (range.size() >> shift >> 6) + 1;
  reserve_large(words_, count);
  words_.resize(count);
}

bool AddressBits::fill(AddressRange range) {
  const uint64_t first = index(range.begin);
  const uint64_t last = index(range.end - 1);
  uint64_t before = 0;
  for (uint64_t word = first / 64; word <= last / 64; ++word) {
    const uint64_t bits = (word == first / 64 ? UINT64_MAX << (first % 64) : UINT64_MAX) &
                          (word == last / 64 ? UINT64_MAX >> (63 - (last % 64)) : UINT64_MAX);
    before |= words_[word] & bits;
    words_[word] |= bits;
  }
  return before != 0;
}

std::optional<uint64_t> AddressBits::previous(uint64_t address, uint64_t reach) const {
  uint64_t word = index(address) / 64;
  const uint64_t lowest = word - std::min(word, (reach >> shift_ >> 6) + 1);
  uint64_t bits = words_[word] & UINT64_MAX >> (63 - (index(address) % 64));
  while (bits == 0 && word > lowest) bits = words_[--word];
  return bits != 0 ? std::optional(begin_ + (((word * 64) + 63 - std::countl_zero(bits)) << shift_))
                   : std::nullopt;
}

}  // namespace padlens
