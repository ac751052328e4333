#include "analysis/object.h"

#include "support/error.h"
#include "support/limits.h"

namespace padlens {

Content::Content(Block block) : size_(block.bytes.size()), block_(std::move(block)) {
  block_.missing.resize(size_);
}

Content::Content(uint64_t size, std::function<void(uint64_t, uint64_t, Block&)> fetch)
    : size_(size), fetch_(std::move(fetch)) {}

Slice Content::slice(uint64_t offset, uint64_t count) {
  if (offset > size_ || count > size_ - offset) fail("a member lies outside its object.");
  if (offset < start_ || offset + count > start_ + block_.bytes.size()) {
    start_ = size_ <= kWindow ? 0 : offset;
    fetch_(start_, std::min(size_ - start_, std::max(count, kWindow)), block_);
  }
  return {ByteView(block_.bytes).subspan(offset - start_, count),
          ByteView(block_.missing).subspan(offset - start_, count)};
}

std::optional<__uint128_t> Content::number(BitRange range, ByteOrder order) {
  const Slice part = slice(range);
  if (range.size > Bits(128) || (!part.is_whole() && read_bits(part.missing, range, order) != 0))
    return std::nullopt;
  return read_bits(part.bytes, range, order);
}

Object object_in_memory(std::string label, const Type& type, uint64_t address, AddressSpace& space,
                        Progress& progress) {
  if (type.size > limits::kValueBytes) {
    fail("{} has {} bytes; values are read up to {}. Its type can be shown.", label, type.size,
         limits::kValueBytes);
  }
  const auto fetch = [&space, &progress, address, size = type.size](uint64_t offset, uint64_t count,
                                                                    Block& block) {
    progress.step("Reading memory", offset, size);
    space.read_block(address + offset, count, block);
  };
  return {.label = std::move(label),
          .type = &type,
          .content = std::make_shared<Content>(type.size, fetch),
          .address = address,
          .space = &space};
}

Object object_of_bytes(std::string label, const Type& type, Block block) {
  block.missing.resize(block.bytes.size());
  block.missing.resize(type.size, 0xff);
  block.bytes.resize(type.size);
  return {.label = std::move(label),
          .type = &type,
          .content = std::make_shared<Content>(std::move(block))};
}

}  // namespace padlens
