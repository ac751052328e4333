// The findings of one run: one for each site and type.
#pragma once

#include <map>

#include "verbs/leaks/watch.h"

namespace padlens {

class FindingLog {
 public:
  explicit FindingLog(const LeakOptions& options) : options_(options) {}

  // Returns the number of the finding that it became, or was merged into.
  uint16_t add(Finding finding);
  // Whether bytes of the same origin have been found at another sink.
  bool has_seen_elsewhere(const Finding& finding) const;
  const std::vector<Finding>& all() const { return findings_; }
  // Of the leaks that a debugger should stop at.
  size_t unshown_count() const { return unshown_.size(); }
  void show_new(const std::function<void(const Finding&)>& show);

 private:
  const LeakOptions& options_;
  std::vector<Finding> findings_;
  std::map<std::tuple<std::string, std::string, std::string, bool>, size_t> numbers_;
  std::vector<size_t> unshown_;
};

}  // namespace padlens
