// The report of `scan`: every record of a program as plain data, which a saved scan holds too.
#pragma once

#include "model/variants.h"
#include "output/json.h"
#include "output/page.h"
#include "output/sharing.h"

namespace padlens {

struct ScannedMember {
  std::string name;
  std::string type;
  BitRange range;
  // The named record that it holds by value, if any.
  std::string record;
  // What it is, or is an array of, past all typedefs: "signed", "float", "pointer" and so on. Empty
  // if a saved scan does not tell.
  std::string_view kind;
  std::optional<uint64_t> stride;  // Of an array.
  // Of a record that has no name, and so no entry of its own; offsets count from the outer one.
  std::vector<ScannedMember> inner;
};

// What only `diff` and a saved scan need to know of a record.
struct ScannedInsides {
  std::vector<ScannedMember> members;
  // Those that take a slot of their own. Nothing if the class has no vtable, or they are not known.
  std::optional<std::vector<VirtualFunction>> virtual_functions;
};

struct ScannedType {
  std::string name;
  std::string canonical;
  std::vector<std::string> aliases;   // The other typedefs of a record that has no name of its own.
  std::vector<std::string> typedefs;  // Those of one that has.
  std::string kind;
  uint64_t size = 0;
  uint32_t align = 1;
  Bits padding;
  Bits unknown;
  std::optional<uint64_t> best_size;
  SourceLine place;
  std::optional<LargeVariant> large_variant;
  std::shared_ptr<const FalseSharing> sharing;  // Null if there is none, or it was not looked for.
  bool shares_only_as_element = false;
  bool has_namesake = false;
  bool is_local = false;
  bool is_system = false;
  // Of the standard library, as a program has it from that library's headers.
  bool is_library = false;
  const std::string* module = nullptr;  // The file that it was read from.

  // A saved scan has these in place of a type.
  const Type* type = nullptr;
  std::shared_ptr<const ScannedInsides> saved_insides;
  std::string saved_function;

  // These are made on each call, as a ranking needs none.
  std::shared_ptr<const ScannedInsides> insides() const;
  // The function that defines it. Empty if there is none, or it is not known.
  std::string function() const;
  std::string unit() const;
  uint64_t saving() const { return size - best_size.value_or(size); }
};

struct ScannedEnum {
  std::string name;  // As in "Message.kind" if it has none, and is a member's type.
  uint64_t size = 0;
  SourceLine place;
  std::vector<std::pair<std::string, int64_t>> values;
  std::vector<std::string> holders;  // The records that have it as a member's type.
};

struct Scan {
  std::vector<ScannedType> types;
  std::vector<ScannedEnum> enums;
};

struct BrokenBudget {
  enum class Kind : uint8_t { kHasPadding, kMayHavePadding, kTooLarge, kSharesLine };

  Kind kind = Kind::kHasPadding;
  const ScannedType* type = nullptr;
  uint64_t most_bytes = 0;
  const SharingGlobal* global = nullptr;  // In place of a type.
};

struct ScanReport {
  Scan scan;  // Its types have the largest saving first.
  std::vector<SharingGlobal> sharing_globals;
  bool tells_sharing = false;
  bool has_budgets = false;
  std::vector<BrokenBudget> broken_budgets;
  size_t most_listed = SIZE_MAX;
  bool lists_system_types = false;
  // A saved scan has paths from these folders on, the first that fits.
  std::vector<std::string> roots;
};

std::string budget_text(const BrokenBudget& budget);
std::string namesake_text(const ScannedType& type);
void print(const ScanReport& report, Page& page);
// This is a stored format: every later release must open what an earlier one wrote.
std::string saved_scan_of(const ScanReport& report);
std::string sarif_of(const ScanReport& report);

}  // namespace padlens
