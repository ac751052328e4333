// Decides which functions get a stub, and writes the stubs into a process.
#pragma once

#include <map>
#include <set>

#include "leaks/finding.h"
#include "leaks/x86_stub.h"
#include "program/program.h"

namespace padlens {

class Instrumenter {
 public:
  struct Frame {
    DebugInfo* info;
    const Symbol* function;
    FramePoison poison;
    mutable std::optional<std::vector<FrameSlot>> slots;
  };

  Instrumenter(Poison& poison, std::vector<NamedSink> sinks)
      : poison_(poison), sinks_(std::move(sinks)) {}

  // Picks room for the stubs of each module that has none yet.
  protocol::StubAreas prepare(Program& program, const FileDescriptor& memory,
                              std::vector<Region> regions);
  void install(const protocol::StubAreas& areas, const protocol::Question& process,
               const FileDescriptor& memory);

  const std::deque<Frame>& frames() const { return frames_; }
  const Frame* frame_of(DebugInfo& info, uint64_t pc) const;
  // Its locals that are records or arrays of them.
  static const std::vector<FrameSlot>& slots_of(const Frame& frame);
  const std::vector<NamedSink>& sinks() const { return sinks_; }
  struct Local {
    const FrameSlot* slot;
    int64_t phase;  // Of its first byte.
  };
  // Those whose poison has this place in the table. Locals may share their room.
  std::vector<Local> locals_with_phase(int64_t phase) const;
  void report(LeakReport& report) const;

 private:
  struct Plan {
    std::shared_ptr<DebugInfo> info;
    std::vector<StubJob> jobs;
  };

  const Plan& plan_for(Module& module);
  std::optional<uint32_t> sink_code_for(const Symbol& function);
  void plan_function(Module& module, const Symbol& function, bool poisons, Plan& plan);

  Poison& poison_;
  std::vector<NamedSink> sinks_;
  std::map<DebugInfo*, Plan> plans_;
  std::deque<Frame> frames_;
  std::map<const Symbol*, const Frame*> by_function_;
  std::vector<std::pair<const Plan*, uint64_t>> pending_;
  std::set<std::string> skipped_functions_;
  std::set<std::string> capped_functions_;
  std::set<std::string> modules_without_frames_;
  std::set<std::string> watched_sinks_;
};

}  // namespace padlens
