#include "verbs/leaks/watcher/executable.h"

#include <sys/file.h>

namespace padlens {

Executable::Executable(std::string path, std::string shared_file, const LeakOptions& options,
                       WatchTotals& totals)
    : path(std::move(path)),
      poison(shared_file),
      instrumenter(poison, options, totals),
      shared_file_(std::move(shared_file)),
      options_(options) {
  // Its name is as secret as the socket's, and a process may have changed to another user.
  using std::filesystem::perms;
  std::filesystem::permissions(
      shared_file_, perms::all & ~(perms::owner_exec | perms::group_exec | perms::others_exec));
  load({});
}

Executable::~Executable() { unlink(shared_file_.c_str()); }

void Executable::load(const std::vector<Region>& regions) {
  std::vector<ModuleImage> images;
  std::map<std::string_view, uint64_t> starts;
  for (const Region& region : regions) {
    if (!region.name.starts_with('/')) continue;
    const uint64_t start = starts.try_emplace(region.name, region.range.begin).first->second;
    if (region.is_executable && !std::ranges::contains(images, region.name, &ModuleImage::path))
      images.push_back({.path = region.name, .load_address = start});
  }
  // Findings point into the types of earlier ones.
  if (programs_.empty() || !programs_.back()->update(images)) {
    programs_.push_back(std::make_unique<Program>(
        Program::Settings{.many_lookups = true, .may_download = options_.may_download}));
    if (options_.progress) reporting_.emplace(*programs_.back(), *options_.progress);
    programs_.back()->update(images);
  }
}

bool Executable::is_running() const {
  return flock(open_input(shared_file_).get(), LOCK_EX | LOCK_NB) != 0;
}

void Executable::add_counts_to(WatchTotals& totals) const {
  instrumenter.add_counts_to(totals);
  const protocol::Shared& shared = poison.shared();
  totals.sink_calls += shared.sink_calls;
  totals.allocations += shared.allocations;
  totals.capped_allocations |= shared.capped_allocations != 0;
  totals.capped_alloca |= shared.capped_frames != 0;
  totals.unknown_programs |= shared.programs_unwatched != 0;
  totals.unasked |= shared.unasked != 0;
  totals.unanswered |= shared.unanswered != 0;
  totals.sandboxed |= shared.sandboxed != 0;
}

}  // namespace padlens
