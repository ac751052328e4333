#include "verbs/leaks/leaks.h"

#include <fmt/format.h>

#include <sstream>

#include "support/error.h"
#include "support/installation.h"
#include "verbs/context.h"
#include "verbs/leaks/runs.h"
#include "verbs/show/show.h"

namespace padlens {
namespace {

constexpr RepeatedOption kSink{{.name = "--sink",
                                .value = "NAME:BUF[:LEN]",
                                .help = "Also watch this function; arguments count from 1"}};
constexpr RepeatedOption kSuppress{{.name = "--suppress",
                                    .value = "RULE",
                                    .help = "Ignore type:GLOB, function:GLOB or site:FILE[:LINE]"}};
constexpr TextOption kSuppressions{{.name = "--suppressions",
                                    .value = "FILE",
                                    .help = "Read such rules from a file, one a line",
                                    .names_input = true}};
constexpr Flag kConfirm{{.name = "--confirm",
                         .help = "Run the program again to settle suspects",
                         .is_for_shell = true}};

constexpr NumberOption kErrorExitCode{{.name = "--error-exitcode",
                                       .value = "N",
                                       .help = "Exit with N on a leak, else as the program did",
                                       .is_for_shell = true}};

// The terminal belongs to the program, so there is no line of progress.
class NoticesOnly final : public Progress {
  void step(std::string_view /*what*/, uint64_t /*done*/, uint64_t /*total*/) override {}
  void announce(std::string_view text) override { StreamConsole(1, 2).announce(text); }
};

NamedSink parse_sink(const std::string& text) {
  constexpr uint64_t kRegisterArguments = 6;
  std::string_view function = text;
  std::vector<uint64_t> places;
  while (function.contains(':')) {
    const auto place = parse_number(trimmed(function.substr(function.rfind(':') + 1)));
    if (!place) break;
    places.insert(places.begin(), *place);
    function = function.substr(0, function.rfind(':'));
  }
  if (places.empty() || places.size() > 2 || trimmed(function).empty() ||
      std::ranges::any_of(places, [](uint64_t place) { return place - 1 >= kRegisterArguments; })) {
    fail(
        "--sink takes a function, and the places of its buffer and length among its first six "
        "arguments, such as sha256_update:2:3; not '{}'.",
        text);
  }
  return {std::string(trimmed(function)), static_cast<unsigned>(places[0]),
          places.size() == 2 ? std::optional<unsigned>(places[1]) : std::nullopt};
}

std::shared_ptr<LeakWatch> start_watch(Context& context) {
  const Options& options = context.options;
  LeakOptions wanted{.stops_at_findings = context.host.is_debugger(),
                     .notes_reached_paths = options[kConfirm],
                     .may_download = context.program.may_download(),
                     .progress = std::make_shared<NoticesOnly>()};
  for (const std::string& sink : options[kSink]) wanted.sinks.push_back(parse_sink(sink));
  const auto add_rule = [&](std::string_view rule, const std::string& where) {
    const std::string_view kind = trimmed(rule.substr(0, rule.find(':')));
    if ((kind != "type" && kind != "function" && kind != "site") || kind == rule)
      fail("{}: '{}' is not type:GLOB, function:GLOB or site:FILE[:LINE].", where, rule);
    wanted.suppressions.emplace_back(rule);
  };
  for (const std::string& rule : options[kSuppress]) add_rule(trimmed(rule), "--suppress");
  std::string text = options[kSuppressions].empty() ? "" : read_file(options[kSuppressions]);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::istringstream lines(text);
  size_t number = 0;
  for (std::string line; ++number, std::getline(lines, line);) {
    line.resize(std::min(line.size(), line.find('#')));
    if (!trimmed(line).empty())
      add_rule(trimmed(line), fmt::format("{}:{}", options[kSuppressions], number));
  }
  return start_leak_watch(home_folder() / "libpadlens-runtime.so", std::move(wanted));
}

Status status_of(const LeakReport& report, std::optional<uint64_t> on_leak) {
  const auto counts = [](const Finding& finding) {
    return finding.is_leak && !finding.is_suppressed;
  };
  if (std::ranges::any_of(report.findings, counts) && on_leak != 0)
    return on_leak ? static_cast<Status>(*on_leak) : Status::kFound;
  if (report.has_program_failed())
    return on_leak ? static_cast<Status>(report.program_status.value_or(0)) : Status::kError;
  return report.was_watched && !report.lost_contact && !report.missed_a_sink ? Status::kDone
                                                                             : Status::kError;
}

Answer present(Context& context, const LeakReport& report) {
  Answer answer = context.answer(report, status_of(report, context.options[kErrorExitCode]));
  if (context.options[option::kSarif]) answer.text = sarif_of(report);
  answer.is_beside_output = !context.host.is_debugger();
  return answer;
}

// The finding, and the table of the object as it reached the sink.
void print_at_stop(const Finding& finding, Page& page) {
  print(finding, Occasion::kStop, page);
  if (finding.bytes.empty()) return;
  Object object = object_of_bytes(finding.variable, *finding.type, {finding.bytes});
  object.never_written = [&](const Object& /*object*/) { return finding.unset; };
  NoProgress progress;
  print(make_table(object, {}, progress), page);
}

Answer run_in_shell(Context& context) {
  if (context.request.operands.empty())
    fail("name a program: padlens leaks [OPTIONS] -- PROGRAM ARGS");
  if (context.options[kErrorExitCode] > UINT8_MAX)
    fail("--error-exitcode takes a status from 0 to 255.");
  LeakRuns runs(context.request.operands, context.options[kConfirm]);
  Answer answer;
  runs.run(*start_watch(context), [&](LeakReport report) {
    const auto new_watch = [&] { return start_watch(context); };
    if (const auto obstacle =
            context.options[kConfirm] ? runs.confirm(report, new_watch) : std::nullopt)
      context.warn(fmt::format("--confirm could not settle every suspect: {}.", *obstacle));
    answer = present(context, report);
  });
  return answer;
}

// Takes out of the debugger's launch settings only what turn_on put there.
void turn_off(Context& context) {
  const std::shared_ptr<LeakWatch> watch = std::exchange(context.session.leak_watch, nullptr);
  if (!watch) return;
  context.session.never_written = nullptr;
  Host& host = context.host;
  const std::optional<std::string> preload = host.launch_variable(kPreloadVariable);
  for (const auto& [name, value] : watch->environment(std::nullopt)) {
    const bool is_shared_with_user = name == kPreloadVariable && preload;
    host.set_launch_variable(name,
                             is_shared_with_user ? watch->without_runtime(*preload) : std::nullopt);
  }
  host.set_launch_variable(watch->program_variable(), std::nullopt);
  host.watch({});
}

void turn_on(Context& context) {
  const std::shared_ptr<LeakWatch> watch = start_watch(context);
  turn_off(context);
  context.session.leak_watch = watch;
  context.session.never_written = std::bind_front(&LeakWatch::never_written, watch);
  Host& host = context.host;
  for (const auto& [name, value] : watch->environment(host.launch_variable(kPreloadVariable)))
    host.set_launch_variable(name, value);
  host.set_launch_variable(watch->program_variable(), context.program.paths().front());
  const auto on_stop = [weak = std::weak_ptr(watch), style = context.page().style()] {
    Page page(style);
    SourceLine site;
    if (const auto alive = weak.lock()) {
      alive->with_new_findings([&](const Finding& finding) {
        print_at_stop(finding, page);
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
  host.watch({.program_variable = watch->program_variable(),
              .stop_function = watch->stop_function(),
              .on_stop = on_stop,
              .hooked_function = watch->hooked_function(),
              .hooked_modules = [weak = std::weak_ptr(watch)] {
                const auto alive = weak.lock();
                return alive ? alive->hooked_modules() : std::vector<HookedModule>();
              }});
}

Answer run_in_debugger(Context& context) {
  const Request& request = context.request;
  const std::string word = request.before_dashes > 0 ? request.operands.front() : "";
  std::shared_ptr<LeakWatch>& watch = context.session.leak_watch;
  if (request.before_dashes > 1 ||
      (!word.empty() && word != "on" && word != "off" && word != "report")) {
    fail("leaks takes on, off or report. The program's arguments go after `--`.");
  }
  if (word == "off") {
    turn_off(context);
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
            "remote, started in a seccomp sandbox or for another processor, or LD_PRELOAD was set "
            "anew since");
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

Verb leaks_verb() {
  return {.name = "leaks",
          .summary = "Uninitialised padding that leaves the program",
          .operands = "[on | off | report] [-- ARGS]",
          .shell_operands = "-- PROGRAM ARGS",
          .first_operand = Verb::FirstOperand::kCommandToRun,
          .reads = Verb::Reads::kNothing,
          .options = {kSink, kSuppress, kSuppressions, kConfirm, kErrorExitCode, option::kSarif},
          .run = [](Context& context) {
            return context.host.is_debugger() ? run_in_debugger(context) : run_in_shell(context);
          }};
}

}  // namespace padlens
