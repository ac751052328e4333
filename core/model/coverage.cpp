#include "model/coverage.h"

#include <bit>

#include "support/error.h"
#include "support/limits.h"

namespace padlens {
namespace {

constexpr uint64_t kWindowBytes = 1 << 20;
constexpr uint64_t kCachedBytes = 16 << 10;

// Adds the counts for bytes whose members overlap, which only their masks can give.
void count_by_masks(Type& type, BitRange range) {
  if (range.bytes_touched() > limits::kOverlapBytes) {
    fail("members of {} with holes overlap for more than {} bytes, which is the limit.", type.name,
         limits::kOverlapBytes);
  }
  Coverage coverage;
  const uint64_t end = range.end().ceil_bytes();
  for (uint64_t first = range.first_byte(); first < end; first += kWindowBytes) {
    Masks masks = coverage.masks(type, first, std::min(kWindowBytes, end - first));
    for (Mask* mask : {&masks.padding, &masks.unknown}) {
      mask->front() &= bits_in_byte(range, first, type.target->order);
      mask->back() &= bits_in_byte(range, first + mask->size() - 1, type.target->order);
    }
    type.padding_bits += count_bits(masks.padding);
    type.unknown_bits += count_bits(masks.unknown);
  }
}

bool is_dense(const Member& member) {
  return member.role == Role::kBitField ||
         (member.type->is_dense() && !member.type->innermost().is(Kind::kOpaque) &&
          member.size <= member.type->bits());
}

// Members that touch one another's bits, directly or through others.
struct Cluster {
  BitRange range;
  std::span<const Member* const> members;
};

void count_cluster(Type& type, const Cluster& cluster) {
  const auto fills = [&](const Member* member) {
    return member->range() == cluster.range && is_dense(*member);
  };
  if (std::ranges::any_of(cluster.members, fills)) return;
  const Member& first = *cluster.members.front();
  if (cluster.members.size() == 1 && first.size == first.type->bits()) {
    type.padding_bits += first.type->padding_bits;
    type.unknown_bits += first.type->unknown_bits;
  } else {
    count_by_masks(type, cluster.range);
  }
}

void count_record(Type& type) {
  std::vector<const Member*> sorted;
  sorted.reserve(type.record->members.size());
  for (const Member& member : type.record->members) {
    if (!member.size.is_zero()) sorted.push_back(&member);
  }
  if (!std::ranges::is_sorted(sorted, {}, &Member::offset)) {
    std::ranges::sort(sorted, {}, &Member::offset);
  }
  Bits covered;
  for (size_t first = 0, last = 0; first < sorted.size(); first = last) {
    Bits end = sorted[first]->range().end();
    for (last = first + 1; last < sorted.size() && sorted[last]->offset < end; ++last) {
      end = std::max(end, sorted[last]->range().end());
      type.record->members_overlap = true;
    }
    const BitRange range = BitRange::between(sorted[first]->offset, end);
    count_cluster(type, {range, std::span(sorted).subspan(first, last - first)});
    covered += range.size;
  }
  type.padding_bits += type.bits() - covered;
}

}  // namespace

ScalarBits bits_of_scalar(const Type& scalar) {
  constexpr Bits kX87Width(80);
  Bits least = scalar.most_width != 0 ? Bits(scalar.least_width) : scalar.bits();
  Bits most = scalar.most_width != 0 ? Bits(scalar.most_width) : scalar.bits();
  if (scalar.float_format == FloatFormat::kX87) least = most = kX87Width;
  if (scalar.float_format == FloatFormat::kX87OrQuad) least = kX87Width;
  most = std::min(most, scalar.bits());
  least = std::min(least, most);
  if (scalar.target->order == ByteOrder::kLittle)
    return {{{}, least}, BitRange::between(least, most)};
  return {{scalar.bits() - least, least}, {scalar.bits() - most, most - least}};
}

void count_coverage(Type& type) {
  type.padding_bits = type.unknown_bits = Bits();
  if (type.kind == Kind::kRecord) {
    count_record(type);
  } else if (type.kind == Kind::kOpaque) {
    type.unknown_bits = type.bits();
  } else if (type.element != nullptr) {
    const uint64_t count = type.kind == Kind::kAlias ? 1 : type.count;
    type.padding_bits =
        type.element->padding_bits * count + type.bits() - type.element->bits() * count;
    type.unknown_bits = type.element->unknown_bits * count;
  } else {
    const ScalarBits bits = bits_of_scalar(type);
    type.padding_bits = type.bits() - bits.possible_value().size;
    type.unknown_bits = bits.unknown.size;
  }
}

Masks Coverage::masks(const Type& type, uint64_t first_byte, uint64_t byte_count) {
  Canvas canvas{first_byte, Mask(byte_count), Mask(byte_count)};
  paint_parts(type, 0, canvas);
  uint8_t* owned = canvas.owned.data();
  uint8_t* unknown = canvas.unknown.data();
  for (uint64_t i = 0; i < byte_count; ++i) {
    unknown[i] &= ~owned[i];
    owned[i] = ~(owned[i] | unknown[i]);
  }
  return {std::move(canvas.owned), std::move(canvas.unknown)};
}

void Coverage::paint(const Type& type, uint64_t offset, Canvas& canvas) {
  if (offset >= canvas.first_byte + canvas.owned.size() ||
      offset + type.size <= canvas.first_byte) {
    return;
  }
  if (type.is_dense()) {
    set_bits(canvas.owned, canvas.first_byte, BitRange::of_bytes(offset, type.size), {});
  } else if (type.size <= kCachedBytes) {
    stamp(whole(type), offset, canvas);
  } else {
    paint_parts(type, offset, canvas);
  }
}

void Coverage::paint_parts(const Type& type, uint64_t offset, Canvas& canvas) {
  const ByteOrder order = type.target->order;
  if (type.kind == Kind::kRecord) {
    for (const Member& member : type.record->members) {
      const BitRange range{Bits::of_bytes(offset) + member.offset, member.size};
      if (member.role == Role::kBitField) {
        set_bits(canvas.owned, canvas.first_byte, range, order);
      } else if (member.type->innermost().kind == Kind::kOpaque) {
        set_bits(canvas.unknown, canvas.first_byte, range, order);
      } else {
        paint(*member.type, range.first_byte(), canvas);
      }
    }
  } else if (type.kind == Kind::kAlias) {
    paint(*type.element, offset, canvas);
  } else if (type.element != nullptr) {
    paint_elements(type, offset, canvas);
  } else {
    const ScalarBits bits = bits_of_scalar(type);
    const Bits start = Bits::of_bytes(offset);
    set_bits(type.kind == Kind::kOpaque ? canvas.unknown : canvas.owned, canvas.first_byte,
             bits.value.moved_by(start), order);
    set_bits(canvas.unknown, canvas.first_byte, bits.unknown.moved_by(start), order);
  }
}

void Coverage::paint_elements(const Type& array, uint64_t offset, Canvas& canvas) {
  const Type& element = *array.element;
  const uint64_t window_end = canvas.first_byte + canvas.owned.size();
  if (element.size == 0 || window_end <= offset) return;
  if (element.is_dense()) {
    set_bits(canvas.owned, canvas.first_byte,
             BitRange::of_bytes(offset, element.size * array.count), {});
    return;
  }
  const uint64_t first = (std::max(canvas.first_byte, offset) - offset) / element.size;
  const uint64_t last = std::min(array.count, ((window_end - offset - 1) / element.size) + 1);
  // Many small elements are stamped as one tile.
  const uint64_t per_tile = kCachedBytes / element.size;
  uint64_t index = first;
  if (per_tile > 1 && last > first + (2 * per_tile)) {
    Canvas tile{0, Mask(per_tile * element.size), Mask(per_tile * element.size)};
    for (uint64_t i = 0; i < per_tile; ++i) paint(element, i * element.size, tile);
    for (; index + per_tile <= last; index += per_tile) {
      stamp(tile, offset + (index * element.size), canvas);
    }
  }
  for (; index < last; ++index) paint(element, offset + (index * element.size), canvas);
}

const Coverage::Canvas& Coverage::whole(const Type& type) {
  if (const auto known = small_types_.find(&type); known != small_types_.end()) {
    return known->second;
  }
  Canvas canvas{0, Mask(type.size), Mask(type.size)};
  paint_parts(type, 0, canvas);
  return small_types_[&type] = std::move(canvas);
}

void Coverage::stamp(const Canvas& part, uint64_t offset, Canvas& canvas) {
  const uint64_t first = std::max(offset, canvas.first_byte);
  const uint64_t last =
      std::min<uint64_t>(offset + part.owned.size(), canvas.first_byte + canvas.owned.size());
  if (first >= last) return;
  for (const auto layer : {&Canvas::owned, &Canvas::unknown}) {
    const uint8_t* from = &(part.*layer)[first - offset];
    uint8_t* to = &(canvas.*layer)[first - canvas.first_byte];
    for (uint64_t i = 0; i < last - first; ++i) to[i] |= from[i];
  }
}

Bits count_bits(ByteView mask) {
  uint64_t count = 0;
  for (const uint8_t byte : mask) {
    if (byte != 0) count += byte == 0xff ? 8 : std::popcount(byte);
  }
  return Bits(count);
}

std::vector<BitRange> runs_of(ByteView mask, uint64_t first_byte, ByteOrder order) {
  std::vector<BitRange> runs;
  const auto extend = [&](BitRange range) {
    if (!runs.empty() && runs.back().end() == range.offset) {
      runs.back().size += range.size;
    } else {
      runs.push_back(range);
    }
  };
  for (uint64_t byte = first_byte; const uint8_t bits : mask) {
    if (bits == 0xff) extend(BitRange::of_bytes(byte, 1));
    for (unsigned bit = 0; bits != 0 && bits != 0xff && bit < 8; ++bit) {
      const BitRange one{Bits::of_bytes(byte) + Bits(bit), Bits(1)};
      if ((bits & bits_in_byte(one, byte, order)) != 0) extend(one);
    }
    ++byte;
  }
  return runs;
}

}  // namespace padlens
