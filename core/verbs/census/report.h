// The report of `census`.
#pragma once

#include "model/type.h"
#include "output/json.h"
#include "output/page.h"

namespace padlens {

struct CensusRow {
  const Type* type = nullptr;
  uint64_t count = 0;
  uint64_t saving = 0;  // In this process, with the allocator's rounding.
  // The standard library's inner workings, which would crowd out the program's own types.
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
  Tally tally;
  std::optional<Instances> instances;
  std::optional<std::vector<DirtyHole>> dirty_holes;  // The most telling first.
  size_t most_listed = SIZE_MAX;

  uint64_t heap_bytes = 0;
  uint64_t unattributed_bytes = 0;
  uint64_t skipped_pointers = 0;
  std::vector<std::string> problems;
};

void print(const CensusReport& report, Page& page);
Json json_of(const CensusReport& report);

}  // namespace padlens
