#include <fmt/format.h>

#include <cstring>

#include "output/words.h"
#include "verbs/leaks/report.h"

namespace padlens {
namespace {

bool can_be_memset(const Type& type) {
  const Record* record = type.innermost().record.get();
  return record == nullptr || !record->is_cxx || (record->is_cxx11_pod && !record->is_dynamic);
}

std::string whereabouts(const Finding& finding) {
  std::string text = finding.storage == Storage::kGlobal
                         ? "in static storage"
                         : fmt::format("on the {}", name_of(finding.storage));
  if (!finding.function.empty())
    text += fmt::format(" {} {}", finding.storage == Storage::kStack ? "of" : "seen from",
                        finding.function);
  if (finding.source && finding.source->type != nullptr)
    text += fmt::format(", copied from {} of {}", finding.source->name, finding.source->function);
  return finding.copied_into.empty() ? text
                                     : fmt::format("{}, copied into {}", text, finding.copied_into);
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

// An initialiser, `{}` and `new T()` all may leave padding unset, so none of them is offered.
std::string mend_for(const Finding& finding) {
  if (finding.type == nullptr)
    return "send only the bytes that were filled, or clear the buffer first with memset or calloc.";
  if (finding.source && finding.source->type == nullptr)
    return "these bytes were copied here from another buffer or object. Clear that one with memset "
           "before it is filled, or copy only what was set.";
  const Type& type = finding.source ? *finding.source->type : *finding.type;
  const std::string name = finding.source                                   ? finding.source->name
                           : finding.variable.empty() || finding.is_pointee ? "object"
                                                                            : finding.variable;
  const bool only_padding = std::ranges::all_of(
      finding.parts, [](const UnsetPart& part) { return part.kind == UnsetKind::kPadding; });
  if (!can_be_memset(type)) {
    return only_padding ? fmt::format(
                              "call __builtin_clear_padding(&object) on each {0} just before it "
                              "goes out (gcc 11 and later), or give its holes names "
                              "that every constructor sets (reorder --explicit {0}). A memset "
                              "before the constructor may be optimised away.",
                              type.name)
                        : "set the members above in every constructor, arrays to their end, and "
                          "name and set any holes (reorder --explicit).";
  }
  if (finding.storage == Storage::kHeap && !finding.source) {
    const Record* record = type.innermost().record.get();
    return fmt::format(
        "{}memset each {} to zero before its members are set: all that was allocated, also after "
        "realloc.",
        record != nullptr && record->is_cxx ? "" : "allocate with calloc, or ", type.name);
  }
  return fmt::format(
      "memset(&{0}, 0, sizeof {0}) before its members are set{1}, and copy it with memcpy: an "
      "initialiser or an assignment may leave padding unset.",
      name, finding.source ? " in " + finding.source->function : "");
}

void print(const Finding& finding, Occasion occasion, Page& page) {
  const CallSite site = finding.site();
  page.paragraph(
      fmt::format("{}: {}{} reaches {} at {}{}", finding.is_leak ? "leak" : "suspect",
                  type_text(finding.type_name(), page),
                  finding.variable.empty() ? "" : " " + finding.variable, finding.sink,
                  site.place.file.empty() ? site.function : short_place(site.place),
                  occasion == Occasion::kStop ? "" : ", " + counted(finding.count, "time")),
      finding.is_leak ? Ink::kAlarm : Ink::kPadding);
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
  constexpr size_t kCallsShown = 8;
  for (const CallSite& call :
       std::span(finding.backtrace).first(std::min(finding.backtrace.size(), kCallsShown))) {
    page.paragraph(fmt::format("from {} {}", call.function, short_place(call.place)), Ink::kFaint,
                   2);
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
