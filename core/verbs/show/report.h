// The reports of `show`. A table is for people: it folds what repeats, and has a row for each hole.
// An object report is for programs: it has the whole tree of members, and masks.
#pragma once

#include <array>
#include <deque>

#include "model/coverage.h"
#include "output/html.h"
#include "output/json.h"
#include "output/page.h"
#include "output/sharing.h"
#include "target/place.h"
#include "value/flaw.h"

namespace padlens {

// Something about a row that deserves attention.
struct Alarm {
  enum class Kind : uint8_t {
    kResidue,       // A hole is not zero, and `subject` is what it holds.
    kDirtyPadding,  // `amount` of the padding inside is not zero.
    kNeverWritten,  // The program never wrote `amount` of it.
    kMisaligned,
    kStraddlesLine,
    kSharesLine,  // With the member `subject`.
    kCanShareLine,
    kElementsShareLine,
    kFlaw,
  };

  Kind kind = Kind::kResidue;
  Bits amount;
  std::string subject;
  Flaw flaw = Flaw::kNone;
};

struct Row {
  // One more than a line shows, which tells that there are more.
  static constexpr size_t kPreviewBytes = 9;

  enum class Kind : uint8_t {
    kLeaf,
    kGroup,  // The rows that follow at a greater depth are its parts.
    // These three are folds, and stand for rows that are left out.
    kRepeats,  // Elements that equal the one before them.
    kMoreElements,
    kMoreHoles,
    // These are holes.
    kPadding,
    kTailPadding,
    kUnused,
    kUnknown,
  };

  enum class Remark : uint8_t {
    kNone,
    kHoleReason,    // See `reason`.
    kHoldsPadding,  // See `padding`.
    kEmpty,
    kTailReused,
    kFlexible,
    kRoundsAtomicUp,
    kRoundsVectorUp,
    kBeyondX87Value,
    kBeyondWidth,
    kNiche,      // A tag that lies in the data of the variant `reason`.
    kHoldsType,  // A variant, of which `held` is the active member's type.
    kNotRecognised,
    kSpareCapacity,  // For `element_count` more.
    kLiesAt,         // See `address`.
  };

  // How source code gets to the row from the one around it. A base needs no step.
  enum class Step : uint8_t { kMember, kElement, kNone };

  Kind kind = Kind::kLeaf;
  Remark remark = Remark::kNone;
  Step step = Step::kMember;
  bool is_bit_field = false;
  bool is_marked = false;
  ByteOrder order = ByteOrder::kLittle;  // In which the bits of `range` are numbered.
  unsigned depth = 0;
  BitRange range;
  std::string name;  // Of a member or an element.
  const Type* type = nullptr;
  // Nothing where it is unavailable, or where there is only a type.
  std::optional<std::string> value;
  std::string contents;  // See Description.
  std::vector<Alarm> alarms;
  std::string reason;
  Bits padding;
  const Type* held = nullptr;
  uint64_t address = 0;
  // Of a fold of elements.
  uint64_t first_element = 0;
  uint64_t element_count = 0;
  // The first few bytes that the range touches.
  struct {
    std::array<uint8_t, kPreviewBytes> bytes{};
    std::array<uint8_t, kPreviewBytes> missing{};
    uint8_t size = 0;
  } preview;

  void take_preview(ByteView bytes, ByteView missing) {
    std::ranges::copy(bytes, preview.bytes.begin());
    std::ranges::copy(missing, preview.missing.begin());
    preview.size = bytes.size();
  }
  bool is_fold() const { return kind > Kind::kGroup && kind < Kind::kPadding; }
  bool is_hole() const { return kind >= Kind::kPadding; }
  bool is_padding() const { return kind == Kind::kPadding || kind == Kind::kTailPadding; }
};

// A word of memory, or a register, that points to an object or into it.
struct Reference {
  std::optional<uint64_t> address;
  Place place = Place::kStack;
  const Type* holder = nullptr;  // Null if no known object holds the word.
  std::string path;
  std::string owner;    // Of a variable: whose it is.
  uint64_t offset = 0;  // Into the object.
};

struct References {
  std::vector<Reference> found;  // Those with a known holder first.
  size_t most_listed = SIZE_MAX;
};

// What a table shows, if that is the elements of another table's object.
struct ElementsOf {
  ElementCount size;
  std::optional<Member> flexible;
  // The elements are not next to each other, so offsets count from the start of each.
  bool lie_apart = false;
  bool has_keys = false;
  size_t most_listed = 0;
};

struct Table {
  // The grid draws no more bytes than this, and the web page gives no more in hex.
  static constexpr uint64_t kFirstBytes = 4096;

  std::string label;  // The expression; empty for a type.
  const Type* type = nullptr;
  std::optional<Block> first_bytes;  // Absent if there is only a type.
  std::optional<uint64_t> address;
  std::optional<Place> place;
  // Of the whole value, if the rows show its insides.
  std::string summary;
  Flaw flaw = Flaw::kNone;
  std::optional<uint64_t> marked_byte;
  uint32_t line_size = 0;

  // Otherwise a class of the standard library is one row with its value.
  bool shows_insides = true;
  std::deque<Row> rows;
  // Set if the rows stop at this depth to keep the table short.
  std::optional<unsigned> folded_depth;

  PaddingTally padding;
  // Its last padding holds the first elements of a flexible array, and was not examined.
  bool has_flexible_array = false;
  uint64_t unused_bytes = 0;
  uint64_t dirty_unused_bytes = 0;
  std::optional<uint64_t> best_size;  // Only if it is smaller.
  FalseSharing sharing;
  std::vector<std::string> notes;
  std::vector<std::string> why_unknown;

  std::optional<ElementsOf> elements_of;
  std::unique_ptr<Table> elements;
  std::unique_ptr<TypeArena> arena;  // Holds the type of `elements`.
  std::optional<References> references;

  bool has_value() const { return first_bytes.has_value(); }
};

void print(const Table& table, Page& page);
// A hex dump with each member in a colour and under a letter of its own.
void print_grid(const Table& table, Page& page);
// The table's rows for the web page. Those inside a named record with no padding are left to that
// record's own drawing if `links_records`.
Drawing drawing_of(const Table& table, bool links_records);

struct MemberNode {
  std::string name;
  const Type* type = nullptr;
  Role role = Role::kField;
  BitRange range;
  std::optional<std::string> value;
  bool is_pointer = false;
  std::optional<Place> points_to;
  Flaw flaw = Flaw::kNone;
  std::optional<ElementCount> elements;
  std::vector<MemberNode> members;
};

struct ObjectReport {
  struct Hole {
    BitRange range;
    std::string content;  // Empty if it is zero.
  };

  // What is given byte by byte, and so only for an object that is small enough.
  struct Bytes {
    Masks of_type;
    std::vector<Hole> holes;
    // These are for a value only.
    Block content;
    Mask unused;
    std::optional<Mask> never_written;
  };

  MemberNode tree;
  bool has_value = false;
  std::optional<uint64_t> address;
  std::optional<Place> storage;
  // The first elements of a container or a flexible array, each with its address.
  std::vector<std::pair<uint64_t, MemberNode>> items;
  std::optional<References> references;
  std::optional<Bytes> bytes;
  uint64_t dirty_padding_bytes = 0;
  FalseSharing sharing;
  std::optional<uint64_t> marked_byte;
  std::vector<std::string> at_marked_byte;
  std::vector<std::string> notes;
};

Json json_of(const ObjectReport& report);

// The records among the locals of a frame, and its pointers that lead nowhere.
struct FrameReport {
  struct Local {
    std::string name;
    const Type* type = nullptr;
    PaddingTally padding;
    std::string value;  // Of a pointer or a container that is listed for its flaw.
    std::optional<Place> points_to;
    Flaw flaw = Flaw::kNone;
    std::string flawed_member;  // Empty if the flaw is the local's own.
  };

  std::vector<Local> locals;
};

void print(const FrameReport& report, Page& page);
Json json_of(const FrameReport& report);

}  // namespace padlens
