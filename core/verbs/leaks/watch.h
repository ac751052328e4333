// Watches programs that start with its environment. A thread of its own answers their questions,
// so it works alike under a debugger and with none, and for forked children.
#pragma once

#include <memory>

#include "value/object.h"
#include "verbs/leaks/report.h"

namespace padlens {

constexpr const char* kPreloadVariable = "LD_PRELOAD";

struct NamedSink {
  std::string function;
  unsigned buffer_argument = 1;
  // Nothing stands for the size of the type that the buffer's parameter points to.
  std::optional<unsigned> length_argument;
};

struct LeakOptions {
  std::vector<NamedSink> sinks;
  std::vector<std::string> suppressions;
  bool stops_at_findings = false;
  bool notes_reached_paths = false;
  bool may_download = false;           // See DebugInfoOptions.
  std::shared_ptr<Progress> progress;  // Used on the watcher's thread.
};

class LeakWatch {
 public:
  virtual ~LeakWatch() = default;

  using Variables = std::vector<std::pair<std::string, std::string>>;
  // What to set for the program, given the value of LD_PRELOAD that it would have alone.
  virtual Variables environment(const std::optional<std::string>& preload) const = 0;
  // That value again, from one that may have been made here.
  virtual std::optional<std::string> without_runtime(const std::string& preload) const = 0;
  // Set to the program's path, it keeps a shell or a wrapper that starts it from being watched.
  virtual std::string program_variable() const = 0;
  virtual std::string stop_function() const = 0;
  // See WatchSetup.
  virtual std::string hooked_function() const = 0;
  virtual std::vector<HookedModule> hooked_modules() = 0;
  // Whether the runtime can join this program, as a shell would find it. If not, the report says
  // why.
  virtual bool admits(const std::string& program) = 0;
  // Gives the processes that outlive the program a few seconds to end.
  virtual void wait_for_children() = 0;
  // The types in findings belong to the watch, which stands still while `use` runs.
  virtual void with_report(const std::function<void(LeakReport)>& use) = 0;
  // Those that have not been shown at a stop yet.
  virtual void with_new_findings(const std::function<void(const Finding&)>& use) = 0;
  virtual Mask never_written(const Object& object, const std::vector<ThreadStack>& stacks) = 0;
};

// Fails on a platform that has no runtime.
std::shared_ptr<LeakWatch> start_leak_watch(const std::string& runtime, LeakOptions options);

}  // namespace padlens
