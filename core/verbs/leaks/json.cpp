#include "output/sarif.h"
#include "verbs/leaks/report.h"

namespace padlens {
namespace {

Json call_json(const CallSite& call) {
  return {{"function", call.function}, {"file", call.place.file}, {"line", call.place.line}};
}

}  // namespace

Json json_of(const LeakReport& report) {
  std::array<Json, 2> lists = {Json::array(), Json::array()};
  for (const Finding& finding : report.findings) {
    Json holes = Json::array();
    for (const UnsetPart& part : finding.parts) {
      holes.push_back({{"bit_offset", part.range.offset.count()},
                       {"bit_size", part.range.size.count()},
                       {"kind", name_of(part.kind)},
                       {"name", part.name},
                       {"bytes", hex(part.bytes)}});
    }
    Json backtrace = Json::array();
    for (const CallSite& call : finding.backtrace) backtrace.push_back(call_json(call));
    Json origin = {{"storage", or_null(finding.origin.storage.transform(
                                   [](Storage storage) { return name_of(storage); }))}};
    origin.update(call_json(finding.origin.site()));
    origin["variable"] = finding.origin.variable;
    Json sink = call_json(finding.site());
    sink["caller"] = std::exchange(sink["function"], finding.sink);
    lists.at(finding.is_suppressed ? 1 : 0)
        .push_back({{"verdict", finding.is_leak ? "leak" : "suspect"},
                    {"type", finding.type_name()},
                    {"variable", finding.variable},
                    {"storage", name_of(finding.storage)},
                    {"copied_into", finding.copied_into},
                    {"origin", std::move(origin)},
                    {"process", finding.process},
                    {"holes", std::move(holes)},
                    {"sink", std::move(sink)},
                    {"count", finding.count},
                    {"backtrace", std::move(backtrace)},
                    {"mend", mend_for(finding)}});
  }
  return {{"leaks", std::move(lists[0])},
          {"suppressed", std::move(lists[1])},
          {"program_status", or_null(report.program_status)},
          {"watched",
           {{"sink_calls", report.sink_calls},
            {"allocations", report.allocations},
            {"functions", report.watched_functions},
            {"functions_left_alone", report.functions_left_alone}}},
          {"unwatched", report.unwatched}};
}

std::string sarif_of(const LeakReport& report) {
  SarifRun run{.gaps = report.unwatched,
               .is_complete = report.was_watched && !report.has_program_failed()};
  const Page page({.width = 200});
  for (const Finding& finding : report.findings) {
    std::string message = headline_of(finding, page) + ".";
    for (const UnsetPart& part : finding.parts) message += " Never written: " + part.name + ".";
    run.results.push_back(
        {.rule = finding.is_leak ? "leak" : "suspect",
         .is_error = finding.is_leak,
         .is_suppressed = finding.is_suppressed,
         .message = message + " To mend: " + mend_for(finding),
         .place = finding.site().place,
         .related = {{"The bytes were allocated here.", finding.origin.site().place}}});
  }
  return sarif_text(run);
}

}  // namespace padlens
