// Watches programs that start with its environment. A thread of its own answers their questions,
// so it works alike under a debugger and with none, and for forked children.
#pragma once

#include <memory>

#include "analysis/object.h"
#include "leaks/finding.h"

namespace padlens {

class LeakWatch {
 public:
  virtual ~LeakWatch() = default;

  virtual std::vector<std::pair<std::string, std::string>> environment() const = 0;
  virtual std::string stop_function() const = 0;
  // Gives forked children that outlive the program a few seconds to end.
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
