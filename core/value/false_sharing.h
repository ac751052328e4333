// Where threads that use different data can still contend for one cache line.
//
// A member is taken to be written by several threads if it is an atomic, a lock or volatile. Two of
// those must not share a line. Nor must an atomic share one with a plain member, which the other
// threads would have to fetch again after each write. What lies beside a lock is what it guards,
// and an array is a buffer, so neither counts as such a member. An object may start at any address
// that its alignment allows.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/parts.h"
#include "sources/variable_source.h"

namespace padlens {

struct SharedLine {
  enum class Kind : uint8_t { kWriters, kReadMostly, kElements };

  struct Side {
    std::string path;
    BitRange range;
    bool is_written = true;
  };

  Kind kind = Kind::kWriters;
  Side first;
  Side second;
  // They share a line only if the object does not start on one.
  bool depends_on_address = false;
};

// What `alignas` on some members, or on one type, does to the size of a record or an array.
struct AlignasFix {
  std::vector<std::string> targets;
  std::string grown;
  uint64_t old_size = 0;
  std::optional<uint64_t> new_size;  // Nothing if the record's rules are not known.
};

struct FalseSharing {
  // One whose neighbouring elements contend, with the places of its entries in the two lists.
  struct Array {
    const Type* element = nullptr;
    size_t line = 0;
    size_t fix = 0;
  };

  uint32_t line_size = 0;
  std::vector<SharedLine> lines;
  std::vector<AlignasFix> fixes;
  std::vector<Array> arrays;
};

struct SharingGlobal {
  std::string name;
  SourceLine place;
  FalseSharing sharing;
};

class SharingFinder {
 public:
  explicit SharingFinder(uint32_t line_size) : line_size_(line_size) {}

  // Paths start with `name`, if it is given.
  FalseSharing in_type(const Type& type, const std::string& name = "");
  // Arrays, and neighbours. In an object file only the distances between them are settled.
  std::vector<SharingGlobal> among(std::vector<Variable> globals, bool is_linked);

 private:
  struct Spot;
  class Fixes;

  bool holds_written(const Type& type);
  std::vector<Spot> spots_in(const Type& type, const std::string& name);
  bool can_share(BitRange earlier, BitRange later, uint64_t align) const;
  void check_vector(const Spot& vector, FalseSharing& found);

  uint32_t line_size_;
  absl::flat_hash_map<const Type*, bool> holds_written_;
};

}  // namespace padlens
