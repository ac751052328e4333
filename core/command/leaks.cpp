#include "render/leaks.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <sstream>

#include "command/context.h"
#include "command/installation.h"
#include "command/verbs.h"
#include "leaks/watch.h"
#include "support/error.h"
#include "support/process.h"

namespace padlens {
namespace {

NamedSink parse_sink(const std::string& text) {
  constexpr uint64_t kRegisterArguments = 6;
  const size_t last = text.rfind(':');
  const size_t middle =
      last != std::string::npos && last > 0 ? text.rfind(':', last - 1) : std::string::npos;
  const auto argument = [&](size_t from, size_t to) {
    return parse_number(trimmed(text.substr(from + 1, to - from - 1))).value_or(0);
  };
  const uint64_t buffer = middle != std::string::npos ? argument(middle, last) : 0;
  const uint64_t length = middle != std::string::npos ? argument(last, text.size()) : 0;
  if (buffer - 1 >= kRegisterArguments || length - 1 >= kRegisterArguments) {
    fail(
        "--sink takes a function, and the places of its buffer and length among its first six "
        "arguments, such as sha256_update:2:3; not '{}'.",
        text);
  }
  return {std::string(trimmed(text.substr(0, middle))), static_cast<unsigned>(buffer),
          static_cast<unsigned>(length)};
}

std::shared_ptr<LeakWatch> start_watch(Context& context) {
  const Options& options = context.options;
  LeakOptions wanted{.stops_at_findings = context.host.is_debugger()};
  for (const std::string& sink : options.sink) wanted.sinks.push_back(parse_sink(sink));
  const auto add_rule = [&](std::string_view rule, const std::string& where) {
    const std::string_view kind = trimmed(rule.substr(0, rule.find(':')));
    if ((kind != "type" && kind != "function" && kind != "site") || kind == rule)
      fail("{}: '{}' is not type:GLOB, function:GLOB or site:FILE[:LINE].", where, rule);
    wanted.suppressions.emplace_back(rule);
  };
  for (const std::string& rule : options.suppress) add_rule(trimmed(rule), "--suppress");
  std::string text = options.suppressions.empty() ? "" : read_file(options.suppressions);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::istringstream lines(text);
  size_t number = 0;
  for (std::string line; ++number, std::getline(lines, line);) {
    line.resize(std::min(line.size(), line.find('#')));
    if (!trimmed(line).empty())
      add_rule(trimmed(line), fmt::format("{}:{}", options.suppressions, number));
  }
  return start_leak_watch(home_folder() / "libpadlens-runtime.so", std::move(wanted));
}

Answer present(Context& context, const LeakReport& report) {
  const bool has_leak = std::ranges::any_of(report.findings, [](const Finding& finding) {
    return finding.is_leak && !finding.is_suppressed;
  });
  const Status status = has_leak ? Status::kFound
                        : !report.failure.empty() || !report.was_watched || report.lost_contact
                            ? Status::kError
                            : Status::kDone;
  if (context.options.json)
    return {json_text(leak_report_json(report)), status, !context.host.is_debugger()};
  Page page = context.page();
  print_leak_report(report, page);
  return {page.finish(), status, !context.host.is_debugger()};
}

// The terminal's signals reach the program by themselves; others that reach us are passed on.
int run_program(const std::vector<std::string>& command, LeakWatch& watch) {
  static volatile pid_t child = 0;
  struct sigaction pass_on{};
  pass_on.sa_flags = SA_SIGINFO;
  pass_on.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
    if (child > 0 && info->si_pid != 0 && info->si_pid != child) kill(child, signal);
  };
  std::map<int, struct sigaction> old_actions;
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    sigaction(signal, nullptr, &old_actions[signal]);
    if (old_actions[signal].sa_handler != SIG_IGN) sigaction(signal, &pass_on, nullptr);
  }
  const absl::Cleanup restore = [&] {
    for (const auto& [signal, action] : old_actions) sigaction(signal, &action, nullptr);
  };
  child = start_process({command, watch.environment()});
  const int status = wait_for(child);
  child = 0;
  watch.wait_for_children();
  return status;
}

// Each run has other poison, so a suspect that comes back every time is no chance.
void confirm_suspects(Context& context, LeakReport& report) {
  constexpr uint64_t kBitsNeeded = 16;
  constexpr uint64_t kMostRuns = 8;
  const auto bits_of = [](const Finding& finding) {
    uint64_t bits = 0;
    for (const UnsetPart& part : finding.parts)
      bits += std::max<uint64_t>(part.range.size.count() - 1, 1);
    return bits;
  };
  // Old text is the same in every run, whoever put it there.
  const auto is_settled = [](const Finding& finding) {
    return finding.is_leak || finding.parts.front().kind == "old text";
  };
  for (uint64_t runs = 2; runs <= kMostRuns && !std::ranges::all_of(report.findings, is_settled);
       ++runs) {
    const std::shared_ptr<LeakWatch> again = start_watch(context);
    run_program(context.request.operands, *again);
    again->with_report([&](const LeakReport& second) {
      std::erase_if(report.findings, [&](const Finding& suspect) {
        return !suspect.is_leak && std::ranges::none_of(second.findings, [&](const Finding& other) {
          return other.type_name() == suspect.type_name() &&
                 other.site().place.line == suspect.site().place.line &&
                 other.site().function == suspect.site().function;
        });
      });
    });
    for (Finding& finding : report.findings)
      finding.is_leak |= !is_settled(finding) && bits_of(finding) * runs >= kBitsNeeded;
  }
}

Answer run_from_shell(Context& context) {
  if (context.request.operands.empty())
    fail("name a program: padlens leaks [OPTIONS] -- PROGRAM ARGS");
  // Found out now, not after a run that may have had effects.
  const std::filesystem::path folder =
      std::filesystem::absolute(context.options.output.empty() ? "." : context.options.output)
          .parent_path();
  if (!context.options.output.empty() && !std::filesystem::is_directory(folder))
    fail("cannot write {}: there is no such folder.", context.options.output);
  const std::shared_ptr<LeakWatch> watch = start_watch(context);
  const int status = run_program(context.request.operands, *watch);
  Answer answer;
  watch->with_report([&](LeakReport report) {
    report.program_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (WIFSIGNALED(status))
      report.failure = fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                                   strsignal(WTERMSIG(status)));
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
      report.failure = fmt::format("exited with status {}", WEXITSTATUS(status));
    if (!report.was_watched)
      report.unwatched.emplace_back(
          "the whole program: our library cannot join one that is static, setuid, built with a "
          "sanitizer or not for x86-64");
    // A wrapper such as `env` or a script only starts the program that was meant.
    if (report.lacks_frames && report.watched_functions == 0 &&
        (report.allocations == 0 || report.started_programs))
      report.was_watched = false;
    if (context.options.confirm) confirm_suspects(context, report);
    answer = present(context, report);
  });
  return answer;
}

class NoProgress final : public Progress {
  void step(std::string_view /*what*/, uint64_t /*done*/, uint64_t /*total*/) override {}
};

void turn_on(Context& context) {
  const std::shared_ptr<LeakWatch> watch = context.session.leak_watch() = start_watch(context);
  const auto on_stop = [weak = std::weak_ptr(watch), style = context.page().style()] {
    Page page(style);
    NoProgress progress;
    SourceLine site;
    if (const auto alive = weak.lock()) {
      alive->with_new_findings([&](const Finding& finding) {
        print_finding(finding, page, &progress);
        site = finding.site().place;
      });
    }
    page.paragraph(
        "Stopped at the sink: `bt` shows the way here, and `continue` goes on. To step on from "
        "this line, first use `down` and `finish`.",
        Ink::kFaint);
    return std::tuple(page.finish(), std::filesystem::path(site.file).filename().string(),
                      site.line);
  };
  context.host.watch({watch->environment(), watch->stop_function(), on_stop});
}

Answer run_in_debugger(Context& context) {
  const Request& request = context.request;
  const std::string word = request.before_dashes > 0 ? request.operands.front() : "";
  std::shared_ptr<LeakWatch>& watch = context.session.leak_watch();
  if (request.before_dashes > 1 ||
      (!word.empty() && word != "on" && word != "off" && word != "report")) {
    fail("leaks takes on, off or report. The program's arguments go after `--`.");
  }
  if (word == "off") {
    context.host.watch({});
    watch.reset();
    return {"The leak check is off.\n"};
  }
  const bool has_process = context.host.process().state != ProcessInfo::State::kNone;
  if (word == "report" || (word.empty() && watch && has_process && request.operands.empty())) {
    if (!watch) fail("the leak check is not on. `layout leaks` runs the program with it.");
    Answer answer;
    watch->with_report([&](LeakReport report) {
      if (!report.was_watched)
        report.unwatched.emplace_back(
            "the program: it has not run since the check was turned on, or is static, attached, "
            "remote or not for x86-64");
      answer = present(context, report);
    });
    return answer;
  }
  if (context.program.module_count() == 0) fail("there is no program: load one first.");
  turn_on(context);
  const ProcessInfo process = context.host.process();
  if (process.is_readable() || process.state == ProcessInfo::State::kRunning) {
    return {
        "The leak check is on from the next `run`. A process that has started or was attached to, "
        "or a core, is not watched.\n"};
  }
  if (word == "on") return {"The leak check is on: `run` starts the program with it.\n"};
  context.host.launch(request.text());
  return {"`layout leaks report` sums up what was found and what was watched.\n"};
}

}  // namespace

Answer run_leaks(Context& context) {
  return context.host.is_debugger() ? run_in_debugger(context) : run_from_shell(context);
}

}  // namespace padlens
