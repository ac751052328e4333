// The report of `scan`: every record of a program as plain data, which a saved scan holds too.
#pragma once

#include "abi/smallest_order.h"
#include "model/variants.h"
#include "output/json.h"
#include "output/page.h"

namespace padlens {

struct ScannedMember {
  std::string name;
  std::string type;
  BitRange range;
  // The named record that it holds by value, if any.
  std::string record;
  std::optional<uint64_t> stride;  // Of an array.
  // Of a record that has no name, and so no entry of its own; offsets count from the outer one.
  std::vector<ScannedMember> inner;
};

struct ScannedType {
  std::string name;
  std::string canonical;
  std::vector<std::string> aliases;
  std::string kind;
  uint64_t size = 0;
  uint32_t align = 1;
  Bits padding;
  Bits unknown;
  std::optional<uint64_t> best_size;
  SourceLine place;
  std::optional<LargeVariant> large_variant;
  bool has_namesake = false;
  bool is_system = false;
  // A saved scan has members in place of a type.
  const Type* type = nullptr;
  std::vector<ScannedMember> saved_members;

  // Made on each call, as a ranking needs none.
  std::vector<ScannedMember> members() const;
  uint64_t saving() const { return size - best_size.value_or(size); }
};

struct BrokenBudget {
  enum class Kind : uint8_t { kHasPadding, kMayHavePadding, kTooLarge };

  Kind kind = Kind::kHasPadding;
  const ScannedType* type = nullptr;
  uint64_t most_bytes = 0;
};

struct ScanReport {
  std::vector<ScannedType> types;  // Largest saving first.
  bool has_budgets = false;
  std::vector<BrokenBudget> broken_budgets;
  size_t most_listed = SIZE_MAX;
  bool lists_system_types = false;
};

std::string budget_text(const BrokenBudget& budget);
void print(const ScanReport& report, Page& page);
// This is a stored format: every later release must open what an earlier one wrote.
std::string saved_scan_of(const ScanReport& report);

// What the web page needs to know of each type, besides.
struct ScanDrawing {
  uint32_t line_size = 0;
  std::optional<Reordering> smaller_order;
};

std::string html_of(const ScanReport& report, std::span<const ScanDrawing> drawings,
                    const std::string& title);

}  // namespace padlens
