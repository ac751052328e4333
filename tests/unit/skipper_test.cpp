// The reader of raw DIEs, on units that are encoded here by DWARF's rules.
#include "sources/dwarf/skipper.h"

#include <dwarf.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace padlens {
namespace {

// One unit, with abbreviations for a structure with a sibling link, one without, and a member.
class MadeUpUnit {
 public:
  static constexpr uint8_t kHeaderSize = 12;
  enum Code : uint8_t { kEnd, kUnit, kLinkedStruct, kPlainStruct, kMember };

  MadeUpUnit() : bytes(kHeaderSize + 1) { bytes.back() = kUnit; }

  // Each returns the offset of the entry. The sibling link is filled in by `close`.
  size_t open(Code code, uint8_t size) {
    const size_t start = bytes.size();
    bytes.insert(bytes.end(), {code, 1, 0, 0, 0, size});
    if (code == kLinkedStruct) bytes.insert(bytes.end(), 4, 0);
    return start;
  }

  void close(size_t start) {
    bytes.push_back(kEnd);
    if (bytes[start] == kLinkedStruct) link(start, bytes.size());
  }

  void link(size_t start, uint64_t sibling) {
    write_unsigned(std::span(bytes).subspan(start + 6, 4), sibling, ByteOrder::kLittle);
  }

  // Its name is inline, and its offset is a LEB128 of two bytes.
  size_t add_member(uint8_t offset) {
    const size_t start = bytes.size();
    bytes.insert(bytes.end(), {kMember, 'm', 0, static_cast<uint8_t>(offset | 0x80), 1});
    return start;
  }

  const Skipper& finish() {
    unit_ = {.sections = &sections_,
             .section_start = bytes.data(),
             .start = bytes.data(),
             .first_die = at(kHeaderSize),
             .end = at(bytes.size()),
             .version = 5,
             .address_size = 8,
             .offset_size = 4};
    skipper_.enter(unit_);
    return skipper_;
  }

  DieAddress at(size_t offset) const { return bytes.data() + offset; }

  std::vector<uint8_t> bytes;

 private:
  // clang-format off
  static constexpr auto kAbbreviations = std::to_array<uint8_t>({
      kUnit, DW_TAG_compile_unit, 1, 0, 0,
      kLinkedStruct, DW_TAG_structure_type, 1, DW_AT_name, DW_FORM_strp,
          DW_AT_byte_size, DW_FORM_data1, DW_AT_sibling, DW_FORM_ref4, 0, 0,
      kPlainStruct, DW_TAG_structure_type, 1, DW_AT_name, DW_FORM_strp,
          DW_AT_byte_size, DW_FORM_data1, 0, 0,
      kMember, DW_TAG_member, 0, DW_AT_name, DW_FORM_string,
          DW_AT_data_member_location, DW_FORM_udata, 0, 0,
      0});
  // clang-format on
  static constexpr auto kStrings = std::to_array<uint8_t>({0, 'P', 'e', 'e', 'r', 0});

  DebugSections sections_{.abbrev = kAbbreviations, .str = kStrings};
  Unit unit_;
  Skipper skipper_;
};

TEST(Skipper, ReadsNamesAndSizesOfEitherForm) {
  MadeUpUnit unit;
  const size_t record = unit.open(MadeUpUnit::kLinkedStruct, 24);
  const size_t first = unit.add_member(0);
  const size_t moved = unit.add_member(8);
  const size_t same = unit.add_member(0);
  unit.close(record);
  const Skipper& skipper = unit.finish();
  const RawDie die = skipper.read(unit.at(record));
  EXPECT_EQ(die.tag, DW_TAG_structure_type);
  EXPECT_STREQ(die.text(RawDie::kName), "Peer");
  EXPECT_EQ(die.slots[RawDie::kByteSize], 24);
  EXPECT_EQ(die.next, unit.at(first));
  EXPECT_STREQ(skipper.read(die.next).text(RawDie::kName), "m");
  EXPECT_EQ(skipper.read(unit.at(first)).facts, skipper.read(unit.at(same)).facts);
  EXPECT_NE(skipper.read(unit.at(first)).facts, skipper.read(unit.at(moved)).facts);
}

// Returns the start and the end of each record.
std::vector<std::pair<size_t, size_t>> add_random_tree(MadeUpUnit& unit) {
  std::vector<std::pair<size_t, size_t>> records;
  std::vector<size_t> open;
  for (int steps = *rc::gen::inRange(1, 40); steps > 0 || !open.empty(); --steps) {
    const auto code = steps <= 0 ? MadeUpUnit::kEnd
                                 : *rc::gen::element(MadeUpUnit::kEnd, MadeUpUnit::kLinkedStruct,
                                                     MadeUpUnit::kPlainStruct, MadeUpUnit::kMember);
    if (code == MadeUpUnit::kMember) {
      unit.add_member(0);
    } else if (code != MadeUpUnit::kEnd) {
      open.push_back(unit.open(code, 1));
    } else if (!open.empty()) {
      unit.close(open.back());
      records.emplace_back(open.back(), unit.bytes.size());
      open.pop_back();
    }
  }
  unit.bytes.push_back(MadeUpUnit::kEnd);
  return records;
}

RC_GTEST_PROP(Skipper, FindsTheNextSiblingWithOrWithoutALink, ()) {
  MadeUpUnit unit;
  const auto records = add_random_tree(unit);
  const Skipper& skipper = unit.finish();
  for (const auto& [start, end] : records)
    RC_ASSERT(skipper.after(skipper.read(unit.at(start))) - unit.at(end) == 0);
}

TEST(Skipper, ALinkThatLeadsBackOrOutIsNotFollowed) {
  for (const uint64_t sibling : {uint64_t{MadeUpUnit::kHeaderSize}, uint64_t{100'000}}) {
    MadeUpUnit unit;
    const size_t record = unit.open(MadeUpUnit::kLinkedStruct, 1);
    unit.add_member(0);
    unit.close(record);
    unit.link(record, sibling);
    const size_t next = unit.add_member(0);
    const Skipper& skipper = unit.finish();
    EXPECT_EQ(skipper.after(skipper.read(unit.at(record))), unit.at(next));
  }
}

RC_GTEST_PROP(Skipper, OnDamagedBytesItMovesOnInsideTheUnitOrFails, ()) {
  MadeUpUnit unit;
  add_random_tree(unit);
  unit.bytes[*rc::gen::inRange<size_t>(MadeUpUnit::kHeaderSize + 1, unit.bytes.size())] =
      *rc::gen::arbitrary<uint8_t>();
  const Skipper& skipper = unit.finish();
  try {
    for (DieAddress at = unit.at(MadeUpUnit::kHeaderSize + 1); at < skipper.unit().end;) {
      const DieAddress next = skipper.after(skipper.read(at));
      RC_ASSERT(next - at > 0 && skipper.unit().end - next >= 0);
      at = next;
    }
  } catch (const Error& error) {
    RC_ASSERT(std::string_view(error.what()).contains("an entry"));
  }
}

}  // namespace
}  // namespace padlens
