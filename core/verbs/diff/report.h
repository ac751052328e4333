// The reports of `diff`.
#pragma once

#include <array>

#include "verbs/census/report.h"
#include "verbs/scan/report.h"

namespace padlens {

struct MemberChange {
  // An array is reshaped if it keeps its size and its elements do not. A member is retyped if it
  // keeps its size, and becomes another kind of thing.
  enum class Kind : uint8_t { kAdded, kRemoved, kMoved, kResized, kReshaped, kRetyped, kRenamed };

  Kind kind = Kind::kAdded;
  std::string name;
  std::optional<BitRange> before;
  std::optional<BitRange> after;
  // Of an array whose elements changed in size: the old size and the new.
  std::optional<std::pair<uint64_t, uint64_t>> strides;
  // The old and the new, where the kind of type or the sign changed.
  std::optional<std::pair<std::string, std::string>> types;
  std::string old_name;  // Empty unless it was another.
};

// The slot of a virtual function, or the value of an enumerator. Nothing where a side lacks it.
struct NumberChange {
  std::string name;
  std::optional<int64_t> before;
  std::optional<int64_t> after;
};

struct TypeChange {
  const ScannedType* before = nullptr;
  const ScannedType* after = nullptr;
  std::vector<MemberChange> members;
  std::vector<NumberChange> slots;
  std::vector<BitRange> new_holes;
  // The changed types that explain all of this change; empty for a root cause.
  std::vector<std::string> caused_by;
};

struct EnumChange {
  const ScannedEnum* before = nullptr;
  const ScannedEnum* after = nullptr;
  std::vector<NumberChange> values;
};

struct BuildDiff {
  size_t compared = 0;              // Pairs of records or of enums.
  std::vector<TypeChange> changes;  // Root causes first.
  std::vector<EnumChange> enum_changes;
  // Only the names of their members differ, which is no change of layout.
  std::vector<TypeChange> renames;
  std::vector<const ScannedType*> added;
  std::vector<const ScannedType*> removed;
  // This cuts each list of names, and that of a type's moved members.
  size_t most_listed = SIZE_MAX;
  bool counts_only_growth = false;
};

// A heading, and then a line for each thing that changed.
std::vector<std::string> lines_of(const TypeChange& change, const std::string& name,
                                  size_t most_moved);
std::vector<std::string> lines_of(const EnumChange& change, size_t most);
std::string sarif_of(const BuildDiff& diff);
std::string_view name_of(MemberChange::Kind kind);
void print(const BuildDiff& diff, Page& page);
Json json_of(const BuildDiff& diff);

// In each array, the old side comes first.
struct CensusDiff {
  struct Change {
    HeapRow row;  // Only says what it is.
    std::array<uint64_t, 2> counts{};
    std::array<uint64_t, 2> bytes{};

    int64_t growth() const { return static_cast<int64_t>(bytes[1] - bytes[0]); }
  };

  std::array<std::string, 2> allocators;
  std::array<std::optional<uint64_t>, 2> heap_bytes;
  bool has_rows = true;  // Whether both sides list the blocks of the heap.
  // The largest change first. The first list counts blocks, and the second objects.
  std::vector<Change> rows;
  std::vector<Change> types;
  std::array<std::vector<std::string>, 2> problems;
  size_t most_listed = SIZE_MAX;
};

void print(const CensusDiff& diff, Page& page);
Json json_of(const CensusDiff& diff);

struct ValueDiff {
  struct Difference {
    enum class Kind : uint8_t { kMember, kPadding, kUnused, kUnknown };

    Kind kind = Kind::kMember;
    std::string name;
    BitRange range;
    std::array<std::string, 2> values;
  };

  const Type* type = nullptr;
  std::array<std::string, 2> labels;
  std::vector<Difference> differences;
  bool has_more = false;  // Than are listed. The counts of bytes are whole.
  uint64_t member_bytes = 0;
  uint64_t padding_bytes = 0;
  uint64_t unused_bytes = 0;
  uint64_t unavailable_bytes = 0;
};

void print(const ValueDiff& diff, Page& page);
Json json_of(const ValueDiff& diff);

}  // namespace padlens
