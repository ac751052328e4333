#include "verbs/leaks/watcher/finding_log.h"

#include <fnmatch.h>

#include "protocol.h"
#include "support/error.h"
#include "support/files.h"

namespace padlens {
namespace {

std::string name_of_call(const CallSite& call) {
  return fmt::format("{} {}:{}", call.function, call.place.file, call.place.line);
}

bool is_suppressed_by(const Finding& finding, const std::string& rule) {
  const std::string pattern(trimmed(rule.substr(rule.find(':') + 1)));
  const auto matches = [&](const std::string& text) {
    return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
  };
  if (rule.starts_with("type")) {
    const auto is_it = [&](const std::string& name) {
      return NameQuery(pattern).distance(name) || matches(name);
    };
    return is_it(finding.type_name()) ||
           (finding.type != nullptr && is_it(finding.type->bare().name));
  }
  const CallSite site = finding.site();
  if (rule.starts_with("function")) {
    return std::ranges::any_of(finding.backtrace, [&](const CallSite& call) {
      const std::string name(plain_function_name(call.function));
      return matches(call.function.substr(0, call.function.find('('))) || matches(name) ||
             matches(name.substr(0, name.find('<')));
    });
  }
  const std::string file = "/" + site.place.file;
  const std::string tail = "*/" + source_pattern(pattern);
  return fnmatch(tail.c_str(), file.c_str(), 0) == 0 ||
         fnmatch(tail.c_str(), fmt::format("{}:{}", file, site.place.line).c_str(), 0) == 0;
}

}  // namespace

uint16_t FindingLog::add(Finding finding) {
  const CallSite site = finding.site();
  // A rule may name one caller of a shared helper, and must not hide another's leak.
  finding.is_suppressed = std::ranges::any_of(options_.suppressions, [&](const std::string& rule) {
    return is_suppressed_by(finding, rule);
  });
  // One mapping is checked at several places. Bytes with no type are told apart by their origin.
  const bool is_untyped = finding.parts.front().kind == UnsetKind::kBytes;
  const auto key =
      std::tuple(finding.is_in_mapping ? "" : name_of_call(site),
                 is_untyped || finding.is_in_mapping ? name_of_call(finding.origin.site()) : "",
                 finding.type_name(), finding.is_suppressed);
  if (findings_.size() == protocol::kMostFindings && !numbers_.contains(key))
    fail("there are more than {} findings", protocol::kMostFindings);
  const auto [entry, is_new] = numbers_.try_emplace(key, findings_.size());
  if (is_new) findings_.emplace_back();
  Finding& known = findings_[entry->second];
  if (is_new || (finding.is_leak && !known.is_leak)) {
    finding.count = 1;
    known = std::move(finding);
    if (known.is_leak && !known.is_suppressed && options_.stops_at_findings)
      unshown_.push_back(entry->second);
  } else if (finding.is_leak) {
    for (UnsetPart& part : finding.parts) {
      const auto overlaps = [&](const UnsetPart& other) {
        return other.range.overlaps(part.range);
      };
      if (known.parts.size() < 64 && std::ranges::none_of(known.parts, overlaps))
        known.parts.push_back(std::move(part));
    }
  } else if (!known.is_leak) {
    ++known.count;
  }
  return entry->second;
}

bool FindingLog::has_seen_elsewhere(const Finding& finding) const {
  const std::string origin = name_of_call(finding.origin.site());
  return std::ranges::any_of(findings_, [&](const Finding& known) {
    return known.sink != finding.sink && name_of_call(known.origin.site()) == origin;
  });
}

void FindingLog::show_new(const std::function<void(const Finding&)>& show) {
  for (const size_t index : std::exchange(unshown_, {})) show(findings_[index]);
}

}  // namespace padlens
