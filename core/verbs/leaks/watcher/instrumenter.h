// Decides which functions get hooks, and keeps account of those that are left alone.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "target/arch/x86_64/hook_installer.h"
#include "target/program.h"
#include "verbs/leaks/watch.h"

namespace padlens {

class Instrumenter {
 public:
  struct Frame {
    DebugInfo* info;
    const Symbol* function;
    FramePoison poison;
    std::optional<Realignment> realignment;
    mutable std::optional<std::vector<FrameSlot>> slots;
  };

  Instrumenter(Poison& poison, const LeakOptions& options)
      : poison_(poison), sinks_(options.sinks), is_in_debugger_(options.stops_at_findings) {}

  // Hooks each module that has no hooks in this process yet. Returns what stubs then take there.
  // `map_pages` is also given an address in the module that the pages are for.
  using MapModulePages =
      std::function<std::vector<AddressRange>(std::span<const AddressRange>, uint64_t)>;
  protocol::StubUsage instrument(Program& program, protocol::ModulesLoaded process,
                                 const FileDescriptor& memory, std::vector<Region> regions,
                                 const MapModulePages& map_pages);
  // Takes out each hook that has a slot there. Returns false if one must stay.
  bool give_way(Program& program, const FileDescriptor& memory, AddressRange wanted);

  const std::deque<Frame>& frames() const { return frames_; }
  const Frame* frame_of(DebugInfo& info, uint64_t pc) const;
  // Its locals that are records or arrays of them.
  static const std::vector<FrameSlot>& slots_of(const Frame& frame);
  struct Local {
    const FrameSlot* slot;
    int64_t phase;  // Of its first byte.
  };
  // Those whose poison has this place in the table. Locals may share their room.
  std::vector<Local> locals_with_phase(int64_t phase) const;
  void report(LeakReport& report) const;

 private:
  struct Function {
    const Symbol* symbol = nullptr;
    bool has_debug_info = false;
    FunctionCode code;
    FrameSurvey survey;
    std::optional<FramePoison> frame;
    std::optional<uint32_t> sink_number;
  };

  struct Patch {
    size_t size = 0;
    std::set<uint64_t> slots;
  };

  // What is the same for every process that loads a module.
  struct Plan {
    std::shared_ptr<DebugInfo> info;
    std::vector<Function> functions;
    // By file address, the code that a hook has changed in some process.
    std::map<uint64_t, Patch> patches;
  };

  static bool has_hooks(const Plan& plan, uint64_t bias, const FileDescriptor& memory);
  Plan& plan_for(Module& module);
  std::optional<uint32_t> sink_number_of(const Symbol& function);
  std::vector<Function> functions_of(DebugInfo& info, bool poisons);
  void plan_function(Function function, Plan& plan);
  void hook_function(const Function& function, Plan& plan, uint64_t bias, HookInstaller& installer);

  Poison& poison_;
  std::vector<NamedSink> sinks_;
  bool is_in_debugger_;
  bool has_sink_without_hook_ = false;
  std::mutex libdw_mutex_;  // Functions are surveyed in parallel.
  std::map<DebugInfo*, Plan> plans_;
  std::deque<Frame> frames_;
  std::map<const Symbol*, const Frame*> by_function_;
  absl::flat_hash_set<const Symbol*> watched_frames_;
  // In whole or in part.
  absl::flat_hash_set<const Symbol*> frames_left_alone_;
  std::set<std::string> unhooked_functions_;
  std::set<std::string> sinks_left_alone_;
  std::set<std::string> copies_of_sinks_;
  std::set<std::string> capped_functions_;
  std::set<std::string> modules_without_frames_;
  std::set<std::string> loaded_sinks_;
};

}  // namespace padlens
