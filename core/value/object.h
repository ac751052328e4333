// A thing to be shown: a type alone, or a type with the bytes of one value.
#pragma once

#include <memory>

#include "target/address_space.h"

namespace padlens {

struct Slice {
  ByteView bytes;
  ByteView missing;

  Block copy() const { return {{bytes.begin(), bytes.end()}, {missing.begin(), missing.end()}}; }
  bool is_whole() const {
    return std::ranges::all_of(missing, [](uint8_t bits) { return bits == 0; });
  }
};

// A value's bytes: one read if it is small, and a moving window if it is large.
class Content {
 public:
  static constexpr uint64_t kWindow = 1 << 20;

  explicit Content(Block block);
  Content(uint64_t size, std::function<void(uint64_t offset, uint64_t count, Block&)> fetch);

  // Valid until the next call.
  Slice slice(uint64_t offset, uint64_t count);
  Slice slice(BitRange range) { return slice(range.first_byte(), range.bytes_touched()); }
  // Up to 128 bits; nothing if any of them is unavailable.
  std::optional<__uint128_t> number(BitRange range, ByteOrder order);
  // How many of up to `most` pieces of `stride` bytes from `offset` on are equal to the first.
  uint64_t count_repeats(uint64_t offset, uint64_t stride, uint64_t most);

 private:
  uint64_t size_;
  std::function<void(uint64_t, uint64_t, Block&)> fetch_;
  uint64_t start_ = 0;
  Block block_;
};

// A stretch of an object's bytes that lies in one piece in memory.
struct Piece {
  AddressRange range;  // In the object, in bytes.
  uint64_t address = 0;
};

struct Object {
  std::string label;  // The expression; empty for a type.
  const Type* type = nullptr;
  std::shared_ptr<Content> content;
  std::optional<uint64_t> address;
  // Null where the bytes come from no process, so that pointers in them lead nowhere.
  AddressSpace* space = nullptr;
  Summariser summarise;
  std::vector<std::string> notes;
  std::optional<uint64_t> marked_byte;
  // Given the object, a mask of the bits that its program never wrote; set while `leaks` runs.
  std::function<Mask(const Object&)> never_written;
  // Set in place of `address` for a container's elements that lie apart, and are shown as one
  // array.
  std::shared_ptr<const std::vector<Piece>> pieces;

  std::optional<uint64_t> address_of(Bits offset) const;
};

Object object_in_memory(std::string label, const Type& type, uint64_t address, AddressSpace& space,
                        Progress& progress);
Object object_of_bytes(std::string label, const Type& type, Block block);

// The bytes of `runs`, one after the other.
Object object_in_pieces(const Type& type, std::span<const AddressRange> runs, AddressSpace& space,
                        Progress& progress);

}  // namespace padlens
