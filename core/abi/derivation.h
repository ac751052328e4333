// Why each member is where it is, and each hole is there.
#pragma once

#include "abi/engine.h"

namespace padlens {

// A few words for each hole of a record; empty where its layout cannot be reproduced.
class HoleReasons {
 public:
  explicit HoleReasons(const Type& record);

  std::string before(size_t member_index) const;
  std::string tail() const;

 private:
  const Type& type_;
  std::optional<Placement> placement_;
};

struct Derivation {
  struct Line {
    const Member* member = nullptr;
    Step step;
    std::string specified;  // "pack 2", "aligned 16".
    Bits hole;
    std::string reason;
    bool is_misaligned = false;
  };

  const Type& type;
  std::string name;
  std::string rules;
  std::vector<Line> lines;  // By offset.
  std::string aligned_by;
  Bits data_end;
  Bits tail;
  std::vector<std::string> nested;  // Member types that have holes of their own.
};

Derivation explain(const Type& record);
// "natural alignment", or what was inferred instead.
std::string rules_text(const Type& record);

}  // namespace padlens
