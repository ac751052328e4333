#include "target/heap/address_bits.h"

#include "support/huge_pages.h"

namespace padlens {

uint64_t Image::any_word(uint64_t address) {
  return static_cast<uint64_t>(read_unsigned(bytes(address, word_size()), target_.order));
}

ByteView Image::move_window(uint64_t address, uint64_t size) {
  constexpr uint64_t kPiece = 256 << 10;
  const Region* region = space_.region_at(address);
  if (region == nullptr) return {};
  window_start_ = region->range.begin;
  window_ = space_.mapped(window_start_);
  if (window_.empty()) {
    window_start_ = std::max(window_start_, address / kPiece * kPiece);
    const auto [copy, is_new] = copies_.try_emplace(window_start_);
    if (is_new) {
      copy->second.resize(
          std::min(region->range.end - window_start_, kPiece - (window_start_ % kPiece)));
      copy->second.resize(space_.read(window_start_, copy->second));
    }
    window_ = copy->second;
  }
  const bool is_native = word_size() == 8 && target_.order == ByteOrder::kLittle &&
                         std::endian::native == std::endian::little;
  native_words_end_ = is_native && window_.size() >= 8 ? window_.size() - 7 : 0;
  const uint64_t into = address - window_start_;
  if (into < window_.size() && size <= window_.size() - into) return window_.subspan(into, size);
  spanning_.resize(size);
  return space_.read(address, spanning_) == size ? ByteView(spanning_) : ByteView();
}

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
