#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "model/type_name.h"
#include "output/words.h"
#include "verbs/leaks/report.h"

namespace padlens {
namespace {

// A template's arguments and a function's parameters go if they would fill the line.
std::string function_text(const std::string& function) {
  constexpr size_t kLongest = 48;
  const std::string name = short_type_name(function, Scopes::kKeep, 1);
  return name.size() <= kLongest ? name
                                 : short_type_name(plain_function_name(function), Scopes::kKeep, 0);
}

std::string call_text(const CallSite& call) {
  return std::string(trimmed(function_text(call.function) + " " + short_place(call.place)));
}

std::string whereabouts(const Finding& finding) {
  std::string text = finding.storage == Storage::kGlobal
                         ? "in static storage"
                         : fmt::format("on the {}", name_of(finding.storage));
  if (!finding.function.empty())
    text += fmt::format(" {} {}", finding.storage == Storage::kStack ? "of" : "seen from",
                        function_text(finding.function));
  return finding.copied_into.empty() ? text
                                     : fmt::format("{}, copied into {}", text, finding.copied_into);
}

std::string origin_text(const LeakOrigin& origin) {
  if (origin.calls.empty())
    return origin.storage ? "a heap block whose allocation is not known" : "not known";
  if (origin.storage == Storage::kStack)
    return fmt::format("{} {}",
                       origin.variable.empty() ? "a temporary or alloca in"
                                               : "the local " + origin.variable + " of",
                       call_text(origin.site()));
  std::vector<std::string> calls;
  for (const CallSite& call : origin.calls) {
    if (!call.is_system) calls.push_back(call_text(call));
  }
  if (calls.empty()) calls.push_back(call_text(origin.calls.back()));
  return fmt::format("a heap block from {}", fmt::join(calls, ", called by "));
}

}  // namespace

std::string_view name_of(Storage storage) {
  constexpr std::array kNames = {"stack", "heap", "global"};
  return kNames.at(std::to_underlying(storage));
}

std::string_view name_of(UnsetKind kind) {
  constexpr std::array kNames = {"padding", "string tail", "union tail", "reserved member",
                                 "member",  "bytes",       "old text"};
  return kNames.at(std::to_underlying(kind));
}

std::string failure_text(const LeakReport& report) {
  if (report.fatal_signal == 0)
    return fmt::format("exited with status {}", report.program_status.value_or(0));
  return fmt::format("was killed by signal {} ({})", report.fatal_signal,
                     strsignal(report.fatal_signal));
}

std::string headline_of(const Finding& finding, const Page& page) {
  return fmt::format("{}{} {} {}", type_text(finding.type_name(), page),
                     finding.variable.empty() ? "" : " " + finding.variable,
                     finding.is_in_mapping ? "is in a shared mapping at" : "reaches", finding.sink);
}

void print(const Finding& finding, Occasion occasion, Page& page) {
  const CallSite site = finding.site();
  page.paragraph(
      fmt::format("{}: {}{}{}", finding.is_leak ? "leak" : "suspect", headline_of(finding, page),
                  finding.sink == "exit"
                      ? ""
                      : " at " + (site.place.file.empty() ? function_text(site.function)
                                                          : short_place(site.place)),
                  occasion == Occasion::kStop ? "" : ", " + counted(finding.count, "time")),
      finding.is_leak ? Ink::kAlarm : Ink::kPadding);
  if (!finding.is_in_first_process) page.paragraph("Process: " + finding.process, Ink::kPlain, 2);
  page.paragraph("It lives " + whereabouts(finding) +
                     (finding.is_leak ? ". Never written:" : ". Perhaps never written:"),
                 Ink::kPlain, 2);
  for (const UnsetPart& part : finding.parts) {
    const std::string name = part.kind == UnsetKind::kPadding || part.kind == UnsetKind::kBytes
                                 ? part.name
                                 : fmt::format("{} ({})", part.name, name_of(part.kind));
    page.paragraph(fmt::format("{}: {} at {}, holding {:02x}{}", name, amount_text(part.range.size),
                               offset_text(part.range.offset), fmt::join(part.bytes, " "),
                               part.range.size.floor_bytes() > part.bytes.size() ? " ..." : ""),
                   Ink::kPadding, 4);
  }
  if (finding.parts.front().kind != UnsetKind::kOldText)
    page.paragraph("Origin: " + origin_text(finding.origin), Ink::kPlain, 2);
  // The calls inside the standard library say nothing that the user's own do not.
  constexpr size_t kCallsShown = 8;
  for (size_t shown = 0; const CallSite& call : finding.backtrace) {
    if (!call.is_system && shown++ < kCallsShown)
      page.paragraph("from " + call_text(call), Ink::kFaint, 2);
  }
  page.paragraph("To mend: " + mend_for(finding), Ink::kPlain, 2);
  page.blank_line();
}

void print(const LeakReport& report, Page& page) {
  std::array<size_t, 3> counts{};
  for (const bool leaks : {true, false}) {
    for (const Finding& finding : report.findings) {
      if (finding.is_leak != leaks) continue;
      ++counts.at(finding.is_suppressed ? 2 : leaks ? 0 : 1);
      if (!finding.is_suppressed) print(finding, Occasion::kSummary, page);
    }
  }
  if (report.was_watched) {
    const auto amount = [](uint64_t count, std::string_view noun) {
      return (count >= 100'000 ? "over " : "") + counted(std::min<uint64_t>(count, 100'000), noun);
    };
    page.paragraph(
        fmt::format("padlens: {}, {}{}.", counted(counts[0], "leak"), counted(counts[1], "suspect"),
                    counts[2] != 0 ? fmt::format(", {} suppressed", counts[2]) : ""),
        Ink::kStrong);
    page.paragraph(fmt::format(
        "Watched: {} at sinks, {}, and the frames of {}.", amount(report.sink_calls, "buffer"),
        amount(report.allocations, "heap block"), counted(report.watched_functions, "function")));
  } else {
    page.paragraph("padlens: nothing was watched.", Ink::kAlarm);
  }
  for (const std::string& gap : report.unwatched)
    page.paragraph(fmt::format("Not watched: {}.", gap), Ink::kFaint);
  if (report.has_program_failed())
    page.paragraph(fmt::format("The program {}, so this was no clean run.", failure_text(report)),
                   Ink::kAlarm);
}

}  // namespace padlens
