// What was watched and what was not, over all the executables of a run.
#pragma once

#include <map>

#include "verbs/leaks/watch.h"

namespace padlens {

struct WatchTotals {
  using Names = std::set<std::string>;

  bool has_own_code = false;
  bool has_sink_without_hook = false;
  uint64_t watched_functions = 0;
  Names frames_left_alone;  // In whole or in part.
  uint64_t left_alone_count = 0;
  Names unhooked_functions;
  Names sinks_left_alone;
  Names copies_of_sinks;
  Names sinks_of_unknown_length;
  Names loaded_sinks;
  Names capped_functions;
  Names modules_without_frames;
  // The system's programs, such as `make`. Their frames are missed only if they are all that ran.
  Names tools;
  // By the reason.
  std::map<std::string, Names> unwatched_programs;
  Names notes;

  uint64_t sink_calls = 0;
  uint64_t allocations = 0;
  bool capped_allocations = false;
  bool capped_alloca = false;

  bool unknown_programs = false;
  bool unasked = false;
  bool unanswered = false;
  bool sandboxed = false;

  void report(const LeakOptions& options, LeakReport& report) const;
};

}  // namespace padlens
