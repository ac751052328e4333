#include "output/sharing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "output/words.h"

namespace padlens {
namespace {

std::string line_text(const SharedLine& line) {
  const std::string_view verb = line.depends_on_address ? "can share" : "share";
  if (line.kind != SharedLine::Kind::kReadMostly)
    return fmt::format("{} and {} {} a cache line.", line.first.path, line.second.path, verb);
  const auto [atomic, plain] =
      line.first.is_written ? std::tie(line.first, line.second) : std::tie(line.second, line.first);
  return fmt::format("The atomic {} and {} {} a cache line, which slows threads that only read {}.",
                     atomic.path, plain.path, verb, plain.path);
}

std::string fix_text(const AlignasFix& fix, uint32_t line_size) {
  std::vector<std::string> targets;
  for (const std::string& target : fix.targets) targets.push_back(short_type_name(target));
  const std::string change =
      fmt::format("alignas({}) on {} parts them", line_size, first_few(targets, targets.size()));
  if (!fix.new_size) return change + ".";
  const std::string cost =
      fmt::format("{}, for {}", change, counted(*fix.new_size - fix.old_size, "byte"));
  return fix.old_size == 0 ? cost + "."
                           : fmt::format("{}: {} goes from {} to {}.", cost,
                                         short_type_name(fix.grown), fix.old_size, *fix.new_size);
}

}  // namespace

std::string sharing_text(const FalseSharing& sharing) {
  constexpr size_t kTold = 4;
  std::vector<std::string> sentences;
  for (const SharedLine& line :
       std::span(sharing.lines).first(std::min(kTold, sharing.lines.size())))
    sentences.push_back(line_text(line));
  if (sharing.lines.size() > kTold)
    sentences.push_back(
        fmt::format("So do {}.", counted(sharing.lines.size() - kTold, "more pair")));
  for (const AlignasFix& fix : sharing.fixes) sentences.push_back(fix_text(fix, sharing.line_size));
  return fmt::format("{}", fmt::join(sentences, " "));
}

Json sharing_json(const FalseSharing& sharing) {
  constexpr std::array kKinds = {"writers", "read_mostly", "elements"};
  Json json = {{"pairs", Json::array()}, {"fixes", Json::array()}};
  for (const SharedLine& line : sharing.lines)
    json["pairs"].push_back({{"kind", kKinds.at(std::to_underlying(line.kind))},
                             {"members", Json::array({line.first.path, line.second.path})},
                             {"depends_on_address", line.depends_on_address}});
  for (const AlignasFix& fix : sharing.fixes)
    json["fixes"].push_back({{"alignas", sharing.line_size},
                             {"on", fix.targets},
                             {"cost", fix.new_size ? Json(*fix.new_size - fix.old_size) : Json()}});
  return json;
}

}  // namespace padlens
