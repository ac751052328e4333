#include "verbs/leaks/runs.h"

#include <sys/wait.h>

#include "support/process.h"

namespace padlens {
namespace {

void add_outcome(LeakReport& report, int status) {
  report.program_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (WIFSIGNALED(status)) report.fatal_signal = WTERMSIG(status);
  if (!report.was_watched && !report.missed_a_program)
    report.unwatched.emplace_back("the whole program: our library did not join it");
  // A shell or `make` only starts the programs that were meant.
  if ((report.missed_a_program && !report.has_own_code) ||
      (report.lacks_frames && report.watched_functions == 0 && report.allocations == 0))
    report.was_watched = false;
}

// Old text is the same in every run, whoever put it there, so no rerun can prove it.
bool is_open_question(const Finding& finding) {
  return !finding.is_leak && finding.parts.front().kind != UnsetKind::kOldText;
}

// How unlikely it is that a hole matches the poison by chance. Every symbol has its top bit set.
uint64_t bits_of_evidence(const Finding& finding) {
  uint64_t bits = 0;
  for (const UnsetPart& part : finding.parts)
    bits += std::max<uint64_t>(part.range.size.count() - 1, 1);
  return bits;
}

bool shows_again(const LeakReport& rerun, const Finding& suspect) {
  return std::ranges::any_of(rerun.findings, [&](const Finding& other) {
    return other.type_name() == suspect.type_name() &&
           other.site().place.line == suspect.site().place.line &&
           other.site().function == suspect.site().function;
  });
}

// Why a rerun that does not show a suspect says nothing about it. Nothing if it does say so.
std::optional<std::string> why_inconclusive(const LeakReport& rerun, const Finding& suspect,
                                            bool had_same_input) {
  if (rerun.has_program_failed()) return "a rerun " + failure_text(rerun);
  if (!rerun.was_watched || rerun.lost_contact) return "a rerun could not be watched";
  if (!rerun.reached_paths.contains(path_name(suspect.sink, suspect.backtrace)))
    return "a rerun did not reach the sink";
  if (!had_same_input) return "input from a terminal cannot be repeated; redirect it from a file";
  return std::nullopt;
}

}  // namespace

LeakRuns::LeakRuns(std::vector<std::string> command, bool will_repeat)
    : command_(std::move(command)) {
  if (will_repeat) input_.emplace();
}

void LeakRuns::run(LeakWatch& watch, const std::function<void(LeakReport)>& use) {
  const auto run_with_input = [&](int input) {
    const char* preload = std::getenv(kPreloadVariable);
    Launch launch{.command = command_,
                  .environment = watch.environment(preload != nullptr ? std::optional(preload)
                                                                      : std::nullopt)};
    if (!watch.admits(command_.front())) launch.environment.clear();
    if (input != 0) launch.descriptors = {{0, input}};
    const int status = relay_.wait_for_child(start_process(launch));
    if (!relay_.was_told_to_stop()) watch.wait_for_children();
    return status;
  };
  const int status = input_ ? input_->supply(run_with_input) : run_with_input(0);
  watch.with_report([&](LeakReport report) {
    add_outcome(report, status);
    use(std::move(report));
  });
}

// Each run has other poison, so a suspect that comes back every time is no chance.
std::optional<std::string> LeakRuns::confirm(
    LeakReport& report, const std::function<std::shared_ptr<LeakWatch>()>& new_watch) {
  // With this many bits, one suspect in 65,000 matches by chance. Eight runs give that many for a
  // hole of three bits, and more would try the user's patience.
  constexpr uint64_t kBitsNeeded = 16;
  constexpr uint64_t kMostRuns = 8;
  std::optional<std::string> obstacle;
  const auto settle = [&](const LeakReport& rerun, uint64_t runs) {
    std::vector<Finding> kept;
    for (Finding& finding : report.findings) {
      if (is_open_question(finding) && shows_again(rerun, finding)) {
        finding.is_leak = bits_of_evidence(finding) * runs >= kBitsNeeded;
      } else if (!finding.is_leak && !shows_again(rerun, finding)) {
        const auto reason = why_inconclusive(rerun, finding, input_->is_same_for_each_run());
        if (!reason && !relay_.was_told_to_stop()) continue;
        obstacle = reason;
      }
      kept.push_back(std::move(finding));
    }
    report.findings = std::move(kept);
  };
  for (uint64_t runs = 2; runs <= kMostRuns && !obstacle; ++runs) {
    if (std::ranges::none_of(report.findings, is_open_question)) break;
    if (relay_.was_told_to_stop()) return "it was interrupted";
    run(*new_watch(), [&](const LeakReport& rerun) { settle(rerun, runs); });
  }
  return obstacle;
}

}  // namespace padlens
