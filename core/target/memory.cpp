#include "target/memory.h"

#include <array>

namespace padlens {

const std::vector<Region>& Memory::regions() {
  if (!regions_) regions_ = source_->regions();
  return *regions_;
}

size_t Memory::read(uint64_t address, std::span<uint8_t> out) {
  size_t done = 0;
  while (done < out.size()) {
    size_t count = source_->read(address + done, out.subspan(done));
    if (count == 0 && constants_) {
      const ByteView constant = constants_(address + done);
      count = std::min(constant.size(), out.size() - done);
      std::copy_n(constant.begin(), count, &out[done]);
    }
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::vector<uint8_t> Memory::read_up_to(uint64_t address, size_t size) {
  std::vector<uint8_t> bytes(size);
  bytes.resize(read(address, bytes));
  return bytes;
}

void Memory::read_block(uint64_t address, uint64_t size, Block& block) {
  block.bytes.resize(size);
  block.missing.assign(size, 0);
  const uint64_t step = source_->gap_step();
  for (uint64_t done = 0;
       (done += read(address + done, std::span(block.bytes).subspan(done))) < size;) {
    const uint64_t gap = std::min(size - done, step - ((address + done) % step));
    std::fill_n(&block.bytes[done], gap, 0);
    std::fill_n(&block.missing[done], gap, 0xff);
    done += gap;
  }
}

std::optional<uint64_t> Memory::read_word(uint64_t address, const Target& target) {
  std::array<uint8_t, sizeof(uint64_t)> buffer{};
  const std::span word = std::span(buffer).first(target.pointer_size);
  if (read(address, word) != word.size()) return std::nullopt;
  return static_cast<uint64_t>(read_unsigned(word, target.order));
}

uint64_t Memory::any_word(uint64_t address) {
  return static_cast<uint64_t>(read_unsigned(bytes(address, word_size()), target_.order));
}

ByteView Memory::move_window(uint64_t address, uint64_t size) {
  constexpr uint64_t kPiece = 256 << 10;
  const Region* region = region_at(address);
  // A debugger may give no regions, and a core none for a module's constants.
  if (region == nullptr) return copy_of(address, size);
  window_start_ = region->range.begin;
  window_ = source_->mapped(window_start_);
  if (window_.empty()) {
    window_start_ = std::max(window_start_, address / kPiece * kPiece);
    const auto [copy, is_new] = copies_.try_emplace(window_start_);
    if (is_new) {
      copy->second.resize(
          std::min(region->range.end - window_start_, kPiece - (window_start_ % kPiece)));
      copy->second.resize(read(window_start_, copy->second));
      copy->second.shrink_to_fit();
    }
    window_ = copy->second;
  }
  const bool is_native = word_size() == 8 && target_.order == ByteOrder::kLittle &&
                         std::endian::native == std::endian::little;
  native_words_end_ = is_native && window_.size() >= 8 ? window_.size() - 7 : 0;
  const uint64_t into = address - window_start_;
  if (into < window_.size() && size <= window_.size() - into) return window_.subspan(into, size);
  return copy_of(address, size);
}

ByteView Memory::copy_of(uint64_t address, uint64_t size) {
  spanning_.resize(size);
  return read(address, spanning_) == size ? ByteView(spanning_) : ByteView();
}

}  // namespace padlens
