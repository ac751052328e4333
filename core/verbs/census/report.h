// The report of `census`.
#pragma once

#include "model/block_kinds.h"
#include "model/type.h"
#include "output/html.h"
#include "output/json.h"
#include "output/page.h"

namespace padlens {

// Blocks that are alike. Each block of the heap is in one row.
struct HeapRow {
  std::optional<std::string> type;
  std::optional<std::string> held_by;
  Form form = Form::kUnknown;
  Evidence evidence = Evidence::kNone;
  bool is_reachable = true;
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  // Single objects of a type are one row, whoever holds them. `held_by` is then null if several do,
  // and this is the one that holds most.
  std::string main_holder;
  std::optional<std::vector<uint64_t>> addresses;
};

// The --as option that would give a type to the most bytes.
struct SuggestedHint {
  std::string holder;
  std::optional<std::string> type;  // The likeliest, if any fits.
  uint64_t bytes = 0;
};

struct HeapSummary {
  std::string allocator;
  // If not empty, the blocks are not known, and there are no rows and no totals.
  std::string why_unreadable;
  std::vector<HeapRow> rows;  // The largest first.
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  uint64_t inferred_bytes = 0;
  uint64_t untyped_bytes = 0;
  uint64_t unreachable_bytes = 0;
  // What the allocator has taken beside the blocks in use: free blocks and headers.
  uint64_t overhead_bytes = 0;
  uint64_t mapped_bytes = 0;
  std::optional<SuggestedHint> hint;
};

// A variable that takes writable memory, in a census of a file.
struct GlobalRow {
  std::string name;
  const Type* type = nullptr;
};

struct Globals {
  std::vector<GlobalRow> rows;  // The largest first.
  uint64_t bytes = 0;
  uint64_t section_bytes = 0;  // Of all writable sections.
  uint64_t constant_bytes = 0;
};

// A member that has the same value in every object.
struct IdleMember {
  enum class State : uint8_t { kZero, kEmpty, kConstant };

  std::string name;
  State state = State::kZero;
};

// A change to the program, and what it would save in this process. Each is reckoned alone.
struct Saving {
  enum class Kind : uint8_t { kReorder, kIdleMembers, kSpareCapacity, kSizeClass };

  Kind kind = Kind::kReorder;
  std::string type;
  std::optional<std::string> held_by;  // Of spare capacity.
  uint64_t count = 0;                  // Of objects, or of containers.
  uint64_t size = 0;
  uint64_t new_size = 0;
  uint64_t bytes = 0;
  std::vector<IdleMember> members;
};

struct CensusRow {
  const Type* type = nullptr;
  uint64_t count = 0;
  uint64_t inferred = 0;  // How many of those.
  uint64_t best_size = 0;
  uint64_t saving = 0;  // Of a smaller order, with the allocator's rounding.
  // The standard library's inner workings and nameless records, which would crowd out the others.
  bool is_plumbing = false;
};

struct Tally {
  std::vector<CensusRow> rows;  // Largest saving first.
  // Of objects that are inside no other, so that each bit counts once.
  uint64_t objects = 0;
  uint64_t bytes = 0;
  Bits padding;
};

// One kind of content in one hole of one type, with the first object that has it.
struct DirtyHole {
  const Type* type = nullptr;
  std::string where;
  BitRange range;
  std::string content;
  uint64_t address = 0;
  uint64_t count = 0;
};

struct Instances {
  struct Listed {
    std::string address;  // With its symbol, if it has one.
    std::string_view place;
  };

  const Type* type = nullptr;
  std::vector<uint64_t> addresses;
  std::vector<Listed> first_few;
};

struct CensusReport {
  // The first with a process or a core, and the second without.
  std::optional<HeapSummary> heap;
  std::optional<Globals> globals;
  std::vector<Saving> savings;  // The largest first.
  Tally tally;
  std::optional<Instances> instances;
  std::optional<std::vector<DirtyHole>> dirty_holes;  // The most telling first.
  size_t most_listed = SIZE_MAX;

  uint64_t skipped_pointers = 0;
  std::vector<std::string> problems;
};

constexpr std::string_view name_of(IdleMember::State state) {
  return std::array{"zero", "empty", "constant"}.at(std::to_underlying(state));
}

// What is in a row's blocks, such as "Node", "Edge *[]" or "nodes of pair<int, Item>".
std::string blocks_text(const HeapRow& row, const Page& page);
std::string holder_text(const HeapRow& row, const Page& page);
std::string change_text(const Saving& saving, const Page& page);
// Never 0% or 100% unless that is exact.
std::string share_text(uint64_t part, uint64_t whole);
std::string heap_text(const HeapSummary& heap);
std::vector<OverviewTable> overview_of(const CensusReport& report);
void print(const CensusReport& report, Page& page);
Json json_of(const CensusReport& report);

}  // namespace padlens
