#include "value/object.h"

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

uint64_t Content::count_repeats(uint64_t offset, uint64_t stride, uint64_t most) {
  if (stride > kWindow / 2) return 1;
  uint64_t run = 1;
  // Most runs are short, so the batches start small.
  for (uint64_t batch = 2; run < most; batch = std::min(batch * 4, kWindow / stride)) {
    const uint64_t count = std::min(batch, most - (run - 1));
    const Slice part = slice(offset + ((run - 1) * stride), count * stride);
    const auto same = [&](ByteView bytes) {
      const std::string_view text = as_chars(bytes);
      if (text.substr(stride) == text.substr(0, text.size() - stride)) return count - 1;
      return static_cast<uint64_t>(std::ranges::mismatch(bytes.subspan(stride), bytes).in2 -
                                   bytes.begin()) /
             stride;
    };
    const uint64_t equal = std::min(same(part.bytes), same(part.missing));
    run += equal;
    if (equal < count - 1) break;
  }
  return run;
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
    space.memory().read_block(address + offset, count, block);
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

std::optional<uint64_t> Object::address_of(Bits offset) const {
  const uint64_t byte = offset.floor_bytes();
  if (const Piece* piece = pieces ? find_by_address(*pieces, byte) : nullptr)
    return piece->address + (byte - piece->range.begin);
  return address.transform([&](uint64_t start) { return start + byte; });
}

Object object_in_pieces(const Type& type, std::span<const AddressRange> runs, AddressSpace& space,
                        Progress& progress) {
  const auto pieces = std::make_shared<std::vector<Piece>>();
  pieces->reserve(runs.size());
  for (uint64_t offset = 0; const AddressRange run : runs) {
    pieces->push_back({{offset, offset + run.size()}, run.begin});
    offset += run.size();
  }
  const auto fetch = [&space, &progress, pieces, size = type.size](uint64_t offset, uint64_t count,
                                                                   Block& block) {
    progress.step("Reading memory", offset, size);
    block.bytes.assign(count, 0);
    block.missing.assign(count, 0);
    const Piece* piece = find_by_address(*pieces, offset);
    for (uint64_t done = 0; done < count; ++piece) {
      const uint64_t length = std::min(piece->range.end - (offset + done), count - done);
      const ByteView bytes =
          space.memory().bytes(piece->address + (offset + done - piece->range.begin), length);
      std::ranges::copy(bytes, &block.bytes[done]);
      if (bytes.empty()) std::fill_n(&block.missing[done], length, 0xff);
      done += length;
    }
  };
  return {.type = &type,
          .content = std::make_shared<Content>(type.size, fetch),
          .space = &space,
          .pieces = pieces};
}

}  // namespace padlens
