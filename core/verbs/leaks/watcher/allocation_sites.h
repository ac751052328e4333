// The allocation sites of one executable. A site is a call of the allocator together with the calls
// through its wrappers, so that `operator new` or `xmalloc` is not the origin of everything.
#pragma once

#include <deque>

#include "target/arch/poison.h"
#include "target/program.h"
#include "verbs/leaks/report.h"

namespace padlens {

class AllocationSites {
 public:
  explicit AllocationSites(Poison& poison);

  protocol::AllocationSite answer(Program& program, protocol::AllocatorCall call);
  // Of its window. Nothing if there is no such site.
  std::optional<uint32_t> phase_of(uint16_t site) const;
  const LeakOrigin& origin_of(uint16_t number);
  size_t count() const { return sites_.size(); }

 private:
  struct Site {
    const Module* module = nullptr;
    uint64_t pc = 0;  // In the module's file.
    uint16_t inner = 0;
    bool is_small = false;
    unsigned depth = 0;
    unsigned own_wrappers = 0;
    protocol::AllocationSite answer{};
    std::optional<LeakOrigin> origin;
    bool hands_block_on = false;  // Set with `origin`.
  };

  Poison& poison_;
  std::deque<Site> sites_;  // By number.
  std::map<std::tuple<uint16_t, const Module*, uint64_t>, uint16_t> numbers_;
};

}  // namespace padlens
