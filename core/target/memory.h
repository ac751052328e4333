// The one reader of a program's memory, wherever that is kept: in a core file, in a process, behind
// a debugger, or in the file that the program has yet to be loaded from.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstring>
#include <functional>
#include <memory>

#include "model/address_range.h"
#include "model/coverage.h"

namespace padlens {

// No supported system has smaller pages, so whether memory can be read changes only at these
// bounds.
constexpr uint64_t kSmallestPage = 4096;

class MemorySource {
 public:
  virtual ~MemorySource() = default;

  // Returns how many leading bytes were read. It may stop early, as at the end of a region.
  virtual size_t read(uint64_t address, std::span<uint8_t> out) = 0;
  // Sorted by address.
  virtual std::vector<Region> regions() = 0;
  // The ranges that were mapped from files, in order of address, if the source knows them.
  virtual std::vector<Region> file_mappings() { return {}; }
  // The bytes from `address` to the end of their region, if the source can lend them with no copy.
  virtual ByteView mapped(uint64_t /*address*/) { return {}; }
  // How much memory a core's headers promise and the file does not hold.
  virtual uint64_t truncated_bytes() { return 0; }
  // Past a byte that cannot be read, the next one that might be is at a multiple of this.
  virtual uint64_t gap_step() const { return kSmallestPage; }
};

class Memory {
 public:
  // Gives the constant bytes that a module's file has from an address on. Cores leave those out.
  using Constants = std::function<ByteView(uint64_t address)>;

  Memory(std::shared_ptr<MemorySource> source, const Target& target, Constants constants = {})
      : source_(std::move(source)), target_(target), constants_(std::move(constants)) {}

  // What is read from here is never filled in from a module's file.
  MemorySource& source() { return *source_; }
  const Target& target() const { return target_; }
  unsigned word_size() const { return target_.pointer_size; }
  const std::vector<Region>& regions();
  const Region* region_at(uint64_t address) { return find_by_address(regions(), address); }

  // Returns how many leading bytes could be read.
  size_t read(uint64_t address, std::span<uint8_t> out);
  std::vector<uint8_t> read_up_to(uint64_t address, size_t size);
  // Reads all that can be read, and marks the rest as missing.
  void read_block(uint64_t address, uint64_t size, Block& block);
  std::optional<uint64_t> read_word(uint64_t address) { return read_word(address, target_); }
  std::optional<uint64_t> read_word(uint64_t address, const Target& target);

  // The next three are for millions of small reads. They go through a window on a core's own pages,
  // or on copies that are kept.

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

  // An unsigned number of up to eight bytes. Zero if it cannot be read.
  uint64_t number(uint64_t address, uint64_t size) {
    if (address - window_start_ < native_words_end_ && size - 1 < 8) [[likely]]
      return word(address) & UINT64_MAX >> (64 - (8 * size));
    return static_cast<uint64_t>(read_unsigned(bytes(address, size), target_.order));
  }

  void prefetch(uint64_t address) const {
    if (address - window_start_ < window_.size())
      __builtin_prefetch(&window_[address - window_start_]);
  }

 private:
  uint64_t any_word(uint64_t address);
  ByteView move_window(uint64_t address, uint64_t size);
  ByteView copy_of(uint64_t address, uint64_t size);

  std::shared_ptr<MemorySource> source_;
  const Target& target_;
  Constants constants_;
  std::optional<std::vector<Region>> regions_;

  uint64_t window_start_ = 0;
  ByteView window_;
  // Below this offset in the window, a word is one load.
  uint64_t native_words_end_ = 0;
  absl::flat_hash_map<uint64_t, std::vector<uint8_t>> copies_;
  std::vector<uint8_t> spanning_;
};

}  // namespace padlens
