// Decides which functions get hooks, and keeps account of those that are left alone.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include "target/arch/native.h"
#include "target/program.h"
#include "verbs/leaks/watch.h"
#include "verbs/leaks/watcher/totals.h"

namespace padlens {

inline bool is_runtime_module(const Module& module) {
  return module.image.path.ends_with("libpadlens-runtime.so");
}

class Instrumenter {
 public:
  struct Frame {
    DebugInfo* info;
    const Symbol* function;
    FramePoison poison;
    std::optional<Realignment> realignment;
    std::optional<int64_t> stack_depth;
    mutable std::optional<std::vector<FrameSlot>> slots;
    mutable std::vector<FrameSlot> plain_slots;  // The locals that slots_of leaves out.
  };

  Instrumenter(Poison& poison, const LeakOptions& options, WatchTotals& totals)
      : poison_(poison),
        sinks_(options.sinks),
        is_in_debugger_(options.stops_at_findings),
        totals_(totals) {}

  // Hooks each module that has no hooks in this process yet. Returns what stubs then take there.
  // `debuggers_folder` takes the files of hooked_modules, and is given only for a debugger's
  // process.
  protocol::StubUsage instrument(Program& program, protocol::ModulesLoaded facts,
                                 PatchedProcess& process,
                                 const std::optional<std::filesystem::path>& debuggers_folder);
  // As of the last `instrument` of a debugger's process.
  const std::vector<HookedModule>& hooked_modules() const { return hooked_modules_; }
  // Takes out each hook that has a slot there. Returns false if one must stay.
  bool give_way(Program& program, PatchedProcess& process, AddressRange wanted);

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
  // Of locals that share their room, one of the type `expected` is taken.
  LeakOrigin origin_of(int64_t phase, const Type* expected) const;
  const std::string& sink_name(size_t number) const { return sink_names_.at(number); }
  bool is_library_sink(size_t number) const { return number >= sinks_.size(); }
  void add_counts_to(WatchTotals& totals) const;

 private:
  struct Sink {
    protocol::NamedSinkFacts facts;
    SinkArguments arguments;
  };

  struct Function {
    const Symbol* symbol = nullptr;
    bool has_debug_info = false;
    FunctionCode code;
    native::FrameSurvey survey;
    std::optional<FramePoison> frame;
    std::optional<Sink> sink;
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
    // In a debugger's process, if the debugger needs to know.
    std::optional<HookedModule> hooked;
  };

  static bool has_hooks(const Plan& plan, uint64_t bias, const PatchedProcess& process);
  Plan& plan_for(Module& module);
  const Frame* frame_with_phase(int64_t phase) const;
  std::optional<Sink> named_sink_of(DebugInfo& info, const Symbol& function);
  std::map<std::string_view, Sink> library_sinks_of(DebugInfo& info);
  std::vector<Function> functions_of(DebugInfo& info, bool poisons);
  void plan_function(Function function, Plan& plan);
  InstalledHooks hook_module(Plan& plan, uint64_t bias, const protocol::ModulesLoaded& facts,
                             PatchedProcess& process);
  void note_sink(const Function& function, HookedPaths hooked);

  Poison& poison_;
  std::vector<NamedSink> sinks_;
  bool is_in_debugger_;
  WatchTotals& totals_;
  // By their numbers: those that --sink names, and then those of libraries.
  std::vector<std::string> sink_names_ =
      sinks_ | std::views::transform(&NamedSink::function) | std::ranges::to<std::vector>();
  std::mutex libdw_mutex_;  // Functions are surveyed in parallel.
  std::map<DebugInfo*, Plan> plans_;
  std::vector<HookedModule> hooked_modules_;
  std::deque<Frame> frames_;
  std::map<const Symbol*, const Frame*> by_function_;
  absl::flat_hash_set<const Symbol*> watched_frames_;
  // In whole or in part.
  absl::flat_hash_set<const Symbol*> frames_left_alone_;
  std::map<uint32_t, const Frame*> by_phase_;
};

}  // namespace padlens
