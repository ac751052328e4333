// Answers the question about one buffer, or about the shared mappings in a range of addresses.
#pragma once

#include "target/linux/proc_files.h"
#include "verbs/leaks/watcher/buffer_analysis.h"
#include "verbs/leaks/watcher/finding_log.h"

namespace padlens {

class Examiner {
 public:
  Examiner(const LeakOptions& options, WatchTotals& totals) : options_(options), totals_(totals) {}

  protocol::Verdict examine(Executable& executable, const protocol::Question& asked,
                            const std::shared_ptr<ProcessMemory>& process);

  FindingLog& log() { return log_; }
  // See path_name.
  const std::set<std::string>& reached_paths() const { return reached_paths_; }
  // Findings in any other say which process had them.
  std::string first_executable;

 private:
  struct Occasion {
    const protocol::BufferAtSink& question;
    const SinkCall& call;
    std::string sink;
    bool is_library_sink = false;
    std::string mapping;  // Empty for a buffer.
    uint64_t offset =
        question.examined_from;  // Of the examined bytes in the buffer or the mapping.
  };

  void record(BufferVerdict analysis, const Occasion& occasion, protocol::Verdict& verdict);
  void examine_mapping(const Region& region, AddressRange range, uint64_t thread,
                       Occasion occasion);

  const LeakOptions& options_;
  WatchTotals& totals_;
  FindingLog log_{options_};
  std::set<std::string> reached_paths_;
  // What mappings have cost so far. msync has a budget apart, so that it leaves some for the exit.
  std::array<uint64_t, 2> mapped_bytes_read_{};
  unsigned pieces_analysed_ = 0;
};

}  // namespace padlens
