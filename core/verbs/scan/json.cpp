// A scan is written by hand, with one member a line, so that two of them diff well.
#include <fmt/compile.h>

#include "verbs/scan/report.h"

namespace padlens {
namespace {

void write_members(const std::vector<ScannedMember>& members, size_t indent, std::string& out) {
  out += '[';
  for (const ScannedMember& member : members) {
    out.append(&member == members.data() ? "\n" : ",\n").append(indent, ' ');
    fmt::format_to(std::back_inserter(out),
                   FMT_COMPILE(R"({{"name": {}, "type": {}, "bit_offset": {}, "bit_size": {})"),
                   json_string(member.name), json_string(member.type), member.range.offset.count(),
                   member.range.size.count());
    if (member.stride) out.append(R"(, "stride": )").append(std::to_string(*member.stride));
    if (!member.record.empty()) out.append(R"(, "record": )").append(json_string(member.record));
    if (!member.inner.empty())
      write_members(member.inner, indent + 1, out.append(R"(, "inner": )"));
    out += '}';
  }
  out += ']';
}

}  // namespace

std::string saved_scan_of(const ScanReport& report) {
  const std::vector<ScannedType>& types = report.types;
  std::vector<std::string> broken_budgets;
  for (const BrokenBudget& budget : report.broken_budgets)
    broken_budgets.push_back(budget_text(budget));
  std::string out = fmt::format("{{\n \"format\": {},\n", kJsonFormat);
  if (!broken_budgets.empty())
    out += fmt::format(" \"broken_budgets\": {},\n", json_line(broken_budgets));
  out += " \"types\": [";
  for (const ScannedType& type : types) {
    out += fmt::format(
        "{}\n  {{\"type\": {}, \"kind\": \"{}\", \"size\": {}, \"align\": {}, \"padding_bits\": "
        "{}, \"best_size\": {},",
        &type == types.data() ? "" : ",", json_string(type.name), type.kind, type.size, type.align,
        type.padding.count(), type.best_size ? std::to_string(*type.best_size) : "null");
    if (!type.unknown.is_zero())
      out += fmt::format(R"( "unknown_bits": {},)", type.unknown.count());
    if (!type.aliases.empty()) out += fmt::format(R"( "aliases": {},)", json_line(type.aliases));
    if (const std::optional<LargeVariant>& large = type.large_variant)
      out += fmt::format(R"( "large_variant": {{"name": {}, "bytes": {}, "next_bytes": {}}},)", json_string(large->name), large->bytes, large->next_bytes);
    if (type.has_namesake) out += R"( "has_namesake": true,)";
    out += fmt::format("\n   \"file\": {}, \"line\": {},\n   \"members\": ",
                       json_string(type.place.file), type.place.line);
    write_members(type.members(), 4, out);
    out += '}';
  }
  return out + "\n ]\n}\n";
}

}  // namespace padlens
