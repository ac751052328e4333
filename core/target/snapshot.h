// A core dump, or a process that is stopped while it is read, as a Host with no debugger behind it.
//
// It has a selected thread and frame, as a debugger has. Frames are numbered as GDB numbers them,
// with one for each inlined call and each tail call that can be proved.
#pragma once

#include "target/call_stack.h"
#include "target/module_search.h"

namespace padlens {

struct SnapshotOptions {
  std::string program;
  std::string core;
  std::optional<uint64_t> pid;
  std::string sysroot;
  // A thread's number as debuggers list it, or else the kernel's number for it.
  std::optional<uint64_t> thread;
  std::optional<uint64_t> frame;
  bool many_lookups = false;
};

// One function's view of a frame. Several share a frame where calls were inlined.
struct Scope {
  size_t thread = 0;
  size_t frame = 0;
  unsigned inline_depth = 0;  // See Variable.
  // Set for a function that left by a tail call. It lies between `frame` and the one it called.
  std::optional<uint64_t> tail_call_pc;

  bool operator==(const Scope&) const = default;
};

class Snapshot final : public Host {
 public:
  Snapshot(SnapshotOptions options, Progress& progress);

  std::string_view name() const override { return "padlens"; }
  bool is_debugger() const override { return false; }
  Snapshot* snapshot() override { return this; }
  std::vector<ModuleImage> modules() override { return modules_.images; }
  ProcessInfo process() override { return source_->info(); }
  std::optional<uint64_t> pc() override;
  std::vector<std::string> local_names() override;
  bool has_local(const std::string& name) override;
  std::vector<ThreadStack> stacks(size_t most_frames) override;

  const std::shared_ptr<Program>& program() const { return program_; }
  const std::shared_ptr<ProcessSource>& source() const { return source_; }
  // Forgets all that a running process can change, and chooses another thread and frame.
  void start_over(std::optional<uint64_t> thread, std::optional<uint64_t> frame,
                  Progress& progress);

  // Nothing if the registers of no thread are known. Fails if --thread or --frame names none.
  std::optional<Scope> selected();
  bool was_frame_chosen() const { return options_.frame.has_value(); }
  // Innermost block first. With `only` given, just those of that name.
  std::vector<Variable> locals_of(const Scope& scope, std::string_view only);
  // The nearest scope of the program's own code that has such a local: among the callers of the
  // selected one, then in the frames above it, then in other threads unless one was chosen.
  std::optional<Scope> scope_with_local(const std::string& name);
  Frame frame_of(const Scope& scope);
  ThreadStack thread_of(const Scope& scope) { return stack_of_thread(scope.thread, 1); }

  uint64_t number_of(const Scope& scope);
  // Says why some frames of the selected thread are unknown. Empty if none is.
  std::string why_frames_are_missing();

 private:
  void load_modules(const ObjectFile& program, Progress& progress);
  CallStack* stack(size_t thread);
  ThreadStack stack_of_thread(size_t thread, size_t most_frames);
  size_t chosen_thread();
  Scope default_scope(size_t thread);
  // Calls `visit` on each scope of a thread, innermost first, until it returns true.
  void for_each_scope(size_t thread, const std::function<bool(const Scope&)>& visit);
  std::optional<Scope> search_frames(size_t thread, size_t first, size_t end,
                                     const std::string& name);

  SnapshotOptions options_;
  std::shared_ptr<ProcessSource> source_;
  FoundModules modules_;
  std::shared_ptr<Program> program_;
  std::optional<Memory> memory_;
  std::map<size_t, CallStack> stacks_;
  std::optional<Scope> selected_;
};

}  // namespace padlens
