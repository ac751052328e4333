// What the watcher keeps for all the processes that run one executable.
#pragma once

#include "verbs/leaks/watcher/allocation_sites.h"
#include "verbs/leaks/watcher/instrumenter.h"

namespace padlens {

class Executable {
 public:
  Executable(std::string path, std::string shared_file, const LeakOptions& options,
             WatchTotals& totals);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  // Its modules, at the addresses that they have in the process of the last `load`.
  Program& program() { return *programs_.back(); }
  void load(const std::vector<Region>& regions);
  bool is_shared_file(const std::string& file) const {
    return std::filesystem::path(file).filename() == std::filesystem::path(shared_file_).filename();
  }
  // Whether some process still has its poison mapped.
  bool is_running() const;
  void add_counts_to(WatchTotals& totals) const;

  std::string path;
  Poison poison;
  Instrumenter instrumenter;
  AllocationSites sites{poison};
  std::set<uint64_t> noisy_paths;
  // Each row of symbols that some buffer has repeated. See proof.h.
  std::set<std::string> repeated_rows;
  bool has_findings = false;
  // Of the process of the last `load`.
  uint64_t process = 0;
  uint64_t block_hints = 0;

 private:
  std::string shared_file_;
  const LeakOptions& options_;
  std::vector<std::unique_ptr<Program>> programs_;
  std::optional<ProgressScope> reporting_;  // For the last of them.
};

}  // namespace padlens
