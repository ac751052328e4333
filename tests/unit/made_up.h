// Types and memory that no compiler or process made, for tests of the logic that reads them.
#pragma once

#include <map>

#include "abi/settle.h"
#include "abi/targets.h"
#include "target/memory.h"

namespace padlens {

class MadeUpTypes {
 public:
  explicit MadeUpTypes(const Target& target = target_named("x86_64")) : target(target) {}

  const Type* integer(uint64_t size, Kind kind = Kind::kInteger) {
    Type type{.kind = kind,
              .name = "int" + std::to_string(size * 8),
              .target = &target,
              .size = size,
              .is_signed = true};
    set_natural_alignment(type);
    return arena.add(std::move(type));
  }

  // The pointee may be filled in later, so that a record can point to itself.
  const Type* pointer_to(const Type* const* pointee) {
    return arena.pointer("pointer", target, [pointee] { return *pointee; });
  }

  static Member field(std::string name, const Type* type) {
    return {.name = std::move(name), .type = type, .size = type->bits()};
  }
  static Member bit_field(std::string name, const Type* type, unsigned width) {
    return {.name = std::move(name), .type = type, .size = Bits(width), .role = Role::kBitField};
  }

  const Type* record(std::string name, std::vector<Member> members) {
    Type type{.kind = Kind::kRecord,
              .name = std::move(name),
              .target = &target,
              .record = std::make_shared<Record>(Record{.members = std::move(members)})};
    return settle_by_rules(std::move(type), {.ms_bitfields = target.ms_bitfields}, arena);
  }

  const Target& target;
  TypeArena arena;
};

class MadeUpMemory final : public MemorySource {
 public:
  explicit MadeUpMemory(ByteOrder order = ByteOrder::kLittle) : order_(order) {}

  void map(AddressRange range) { blocks_[range.begin].resize(range.size()); }
  void put(uint64_t address, uint64_t value, size_t size = 8) {
    write_unsigned(from(address).first(size), value, order_);
  }

  size_t read(uint64_t address, std::span<uint8_t> out) override {
    const std::span<uint8_t> rest = from(address);
    const size_t count = std::min(rest.size(), out.size());
    std::ranges::copy(rest.first(count), out.begin());
    return count;
  }

  std::vector<Region> regions() override {
    std::vector<Region> all;
    for (const auto& [start, bytes] : blocks_)
      all.push_back({.range = {start, start + bytes.size()}, .is_writable = true});
    return all;
  }

 private:
  std::span<uint8_t> from(uint64_t address) {
    for (auto& [start, bytes] : blocks_) {
      if (address - start < bytes.size()) return std::span(bytes).subspan(address - start);
    }
    return {};
  }

  ByteOrder order_;
  std::map<uint64_t, std::vector<uint8_t>> blocks_;
};

}  // namespace padlens
