// How `leaks` weighs the poison in a buffer.
#include "verbs/leaks/watcher/evidence.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <ranges>

#include "made_up.h"
#include "support/scratch_folder.h"
#include "target/arch/architecture.h"
#include "verbs/leaks/watcher/proof.h"

namespace padlens {
namespace {

// The runtime cannot link to the core, so it has its own copy of these numbers.
TEST(Protocol, AgreesWithTheProcessorsRow) {
  const Architecture& row = *architecture_named(protocol::kTriple);
  EXPECT_EQ(row.elf_machine, protocol::kElfMachine);
  EXPECT_EQ(row.stack_pointer, protocol::kStackPointer);
  EXPECT_EQ(row.frame_pointer, protocol::kFramePointer);
  EXPECT_EQ(row.address_mask, protocol::kAddressMask);
  EXPECT_EQ(row.link_register.has_value(), protocol::kPushedByCall == 0);
  EXPECT_TRUE(std::ranges::is_permutation(row.preserved, protocol::kSavedRegisters));
}

// struct Packet { int8_t kind; int64_t id; int16_t port; int32_t address; }, in a block of the heap
// that holds poison wherever nothing was written.
class HeapPackets {
 public:
  static constexpr uint64_t kAddress = 0x10000;

  explicit HeapPackets(uint64_t count = 1) : count_(count) {
    for (uint64_t i = 0; i < count * packet_->size; ++i) bytes.push_back(executable_.poison.at(i));
    executable_.block_hints = kHints;
  }

  void write(size_t first, size_t count, uint8_t value = 1) {
    std::ranges::fill(std::span(bytes).subspan(first, count), value);
  }
  void write_members(size_t index = 0) {
    for (const Member& member : packet_->record->members)
      write((index * packet_->size) + member.offset.floor_bytes(), member.type->size);
  }

  std::vector<Reading> readings(uint64_t near_misses = 0) {
    PoisonEvidence evidence({.address = kAddress, .bytes = bytes, .near_misses = near_misses},
                            call_);
    noise_cost = evidence.noise_cost();
    return evidence.readings_of(
        {.object = {.type = packet_}, .count = count_, .storage = Storage::kHeap}, is_noisy);
  }

  std::vector<Proof> proofs() {
    const Buffer buffer{.address = kAddress, .bytes = bytes};
    return prove_poison(buffer, call_, PoisonEvidence(buffer, call_));
  }

  std::vector<uint8_t> bytes;
  bool is_noisy = false;
  double noise_cost = 0;

 private:
  static constexpr uint64_t kHints = 0x100000;

  static std::shared_ptr<MadeUpMemory> with_hint() {
    auto memory = std::make_shared<MadeUpMemory>();
    const uint64_t entry = kHints + (2 * kAddress / protocol::kHintGranule);
    memory->map({entry, entry + 4096});
    memory->put(entry, protocol::kAnySmallSite, 2);

    return memory;
  }

  uint64_t count_;

  MadeUpTypes types_;
  const Type* packet_ = types_.record("Packet", {MadeUpTypes::field("kind", types_.integer(1)),
                                                 MadeUpTypes::field("id", types_.integer(8)),
                                                 MadeUpTypes::field("port", types_.integer(2)),
                                                 MadeUpTypes::field("address", types_.integer(4))});
  ScratchFolder folder_;
  LeakOptions options_;
  WatchTotals totals_;
  Executable executable_{"program", folder_.path() / "poison", options_, totals_};
  Memory memory_{with_hint(), types_.target};
  SinkCall call_{executable_, memory_, {}};
};

TEST(PoisonEvidence, HolesThatStillHoldTheirPoisonAreProof) {
  HeapPackets packets;
  packets.write_members();
  const std::vector<Reading> readings = packets.readings();
  ASSERT_EQ(readings.size(), 1);
  EXPECT_EQ(readings[0].evidence, 8 * (7 + 2));
  ASSERT_EQ(readings[0].parts.size(), 2);
  EXPECT_EQ(readings[0].parts[0].range, BitRange::of_bytes(1, 7));
  EXPECT_EQ(readings[0].parts[1].name, "padding between port and address");
  EXPECT_FALSE(packets.is_noisy);
}

RC_GTEST_PROP(Proof, ScatteredBytesInPlaceAreFoundExactly, ()) {
  HeapPackets packets(8);
  const auto unset = *rc::gen::container<std::set<size_t>>(
      5, rc::gen::resize(100, rc::gen::inRange<size_t>(0, 192)));
  for (size_t at = 0; at < packets.bytes.size(); ++at)
    packets.write(at, unset.contains(at) ? 0 : 1);
  std::set<size_t> found;
  for (const Proof& proof : packets.proofs()) {
    for (const Proof::Hole& hole : proof.holes)
      found.insert_range(std::views::iota(hole.first, hole.first + hole.count));
  }
  RC_ASSERT(found == unset);
}

RC_GTEST_PROP(Proof, WrittenBytesProveNothing, ()) {
  HeapPackets packets(8);
  packets.bytes = *rc::gen::container<std::vector<uint8_t>>(
      192, rc::gen::resize(100, rc::gen::arbitrary<uint8_t>()));
  RC_ASSERT(packets.proofs().empty());
}

TEST(PoisonEvidence, AClearedObjectHasNone) {
  HeapPackets packets;
  packets.write(0, 24, 0);
  packets.write_members();
  EXPECT_TRUE(packets.readings().empty());
  EXPECT_FALSE(packets.is_noisy);
}

TEST(PoisonEvidence, DataThatEqualsThePoisonInAByteIsChance) {
  HeapPackets packets;
  packets.write(1, 23, 0);
  EXPECT_TRUE(packets.readings().empty());
}

TEST(PoisonEvidence, AWholeMemberThatWasNeverWrittenIsProof) {
  HeapPackets packets;
  packets.write(0, 8, 0);
  packets.write(16, 8, 0);
  const std::vector<Reading> readings = packets.readings();
  ASSERT_EQ(readings.size(), 1);
  EXPECT_GE(readings[0].evidence, kProofOfData);
  EXPECT_EQ(readings[0].parts.at(0).kind, UnsetKind::kMember);
  EXPECT_EQ(readings[0].parts.at(0).name, "id");
}

TEST(PoisonEvidence, PaddingThatWasFilledWithOtherBytesIsNoise) {
  HeapPackets packets;
  packets.write(0, 24, 'x');
  EXPECT_TRUE(packets.readings(24).empty());
  EXPECT_TRUE(packets.is_noisy);
  EXPECT_GT(packets.noise_cost, 5);
}

TEST(PoisonEvidence, EachElementOfAnArrayIsJudgedByItself) {
  HeapPackets packets(3);
  packets.write(0, 24, 0);
  packets.write_members(1);
  packets.write(48, 24, 0);
  const std::vector<Reading> readings = packets.readings();
  ASSERT_EQ(readings.size(), 1);
  EXPECT_EQ(readings[0].offset, 24);
}

}  // namespace
}  // namespace padlens
