// Runs a program under the leak check from the shell: once, or again and again for --confirm.
#pragma once

#include "support/repeated_input.h"
#include "support/signal_relay.h"
#include "verbs/leaks/watch.h"

namespace padlens {

class LeakRuns {
 public:
  // Without `will_repeat` the program gets our standard input itself.
  LeakRuns(std::vector<std::string> command, bool will_repeat);

  // Runs the program to its end, and gives `use` the report.
  void run(LeakWatch& watch, const std::function<void(LeakReport)>& use);
  // Settles suspects by further runs. Returns why some are left, or nothing.
  std::optional<std::string> confirm(LeakReport& report,
                                     const std::function<std::shared_ptr<LeakWatch>()>& new_watch);

 private:
  std::vector<std::string> command_;
  SignalRelay relay_;
  std::optional<RepeatedInput> input_;
};

}  // namespace padlens
