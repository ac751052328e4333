// A scan is written by hand, with one member a line, so that two of them diff well.
#include <absl/strings/str_replace.h>
#include <fmt/compile.h>

#include "verbs/scan/report.h"

namespace padlens {
namespace {

class ScanWriter {
 public:
  explicit ScanWriter(const ScanReport& report) : report_(report) {}

  std::string text() {
    out_ = fmt::format("{{\n \"format\": {},\n", kJsonFormat);
    std::vector<std::string> broken_budgets;
    for (const BrokenBudget& budget : report_.broken_budgets)
      broken_budgets.push_back(budget_text(budget));
    if (!broken_budgets.empty())
      out_ += fmt::format(" \"broken_budgets\": {},\n", json_line(broken_budgets));
    write_list("types", report_.scan.types, &ScanWriter::write_type);
    if (!report_.scan.enums.empty())
      write_list("enums", report_.scan.enums, &ScanWriter::write_enum);
    if (report_.tells_sharing)
      write_list("globals", report_.sharing_globals, &ScanWriter::write_global);
    out_.resize(out_.size() - 2);
    return std::move(out_) + "\n}\n";
  }

 private:
  template <typename Item>
  void write_list(std::string_view key, const std::vector<Item>& items,
                  void (ScanWriter::*write)(const Item&)) {
    out_ += fmt::format(" \"{}\": [", key);
    for (const Item& item : items) {
      out_ += &item == items.data() ? "\n  " : ",\n  ";
      (this->*write)(item);
    }
    out_ += "\n ],\n";
  }

  // clang puts the path of its file into the name of a lambda.
  std::string portable(std::string text) const {
    for (const std::string& root : report_.roots) {
      if (text.starts_with(root)) text.erase(0, root.size());
      if (text.contains('/')) absl::StrReplaceAll({{" " + root, " "}}, &text);
    }
    return json_string(text);
  }

  void add(std::string_view key, const std::string& value) {
    out_ += fmt::format(" \"{}\": {},", key, value);
  }

  void write_members(const std::vector<ScannedMember>& members, size_t indent) {
    out_ += '[';
    for (const ScannedMember& member : members) {
      out_.append(&member == members.data() ? "\n" : ",\n").append(indent, ' ');
      fmt::format_to(std::back_inserter(out_),
                     FMT_COMPILE(R"({{"name": {}, "type": {}, "bit_offset": {}, "bit_size": {})"),
                     portable(member.name), portable(member.type), member.range.offset.count(),
                     member.range.size.count());
      if (!member.kind.empty()) out_.append(R"(, "kind": ")").append(member.kind).append(1, '"');
      if (member.stride) out_.append(R"(, "stride": )").append(std::to_string(*member.stride));
      if (!member.record.empty()) out_.append(R"(, "record": )").append(portable(member.record));
      if (!member.inner.empty()) {
        out_ += R"(, "inner": )";
        write_members(member.inner, indent + 1);
      }
      out_ += '}';
    }
    out_ += ']';
  }

  void write_type(const ScannedType& type) {
    out_ += fmt::format(
        R"({{"type": {}, "kind": "{}", "size": {}, "align": {}, "padding_bits": {}, "best_size": {},)",
        portable(type.name), type.kind, type.size, type.align, type.padding.count(),
        type.best_size ? std::to_string(*type.best_size) : "null");
    if (!type.unknown.is_zero()) add("unknown_bits", std::to_string(type.unknown.count()));
    if (!type.aliases.empty()) add("aliases", json_line(type.aliases));
    if (!type.typedefs.empty()) add("typedefs", json_line(type.typedefs));
    if (const std::optional<LargeVariant>& large = type.large_variant)
      add("large_variant",
          json_line(
              {{"name", large->name}, {"bytes", large->bytes}, {"next_bytes", large->next_bytes}}));
    if (type.sharing) add("false_sharing", json_line(sharing_json(*type.sharing)));
    if (const std::string function = type.function(); !function.empty())
      add("function", json_string(function));
    if (type.has_namesake) {
      const auto last_name = [](const std::string& path) {
        return json_string(path.substr(path.rfind('/') + 1));
      };
      add("has_namesake", "true");
      add("unit", last_name(type.unit()));
      if (type.module != nullptr) add("module", last_name(*type.module));
    }
    out_ +=
        fmt::format("\n   \"file\": {}, \"line\": {},", portable(type.place.file), type.place.line);
    const std::shared_ptr<const ScannedInsides> insides = type.insides();
    if (insides->virtual_functions) {
      out_ += "\n   \"vtable\": [";
      for (const VirtualFunction& function : *insides->virtual_functions)
        out_ += fmt::format("{}\n    {{\"slot\": {}, \"function\": {}}}",
                            out_.ends_with('[') ? "" : ",", function.slot,
                            json_string(function.signature));
      out_ += "],";
    }
    out_ += "\n   \"members\": ";
    write_members(insides->members, 4);
    out_ += '}';
  }

  void write_enum(const ScannedEnum& scanned) {
    out_ += fmt::format(
        R"({{"type": {}, "size": {}, "file": {}, "line": {}, "held_by": {}, "values": {{)",
        portable(scanned.name), scanned.size, portable(scanned.place.file), scanned.place.line,
        json_line(scanned.holders));
    for (const auto& [name, value] : scanned.values)
      out_ +=
          fmt::format("{}\n    {}: {}", out_.ends_with('{') ? "" : ",", json_string(name), value);
    out_ += "}}";
  }

  void write_global(const SharingGlobal& global) {
    out_ += fmt::format(R"({{"name": {}, "file": {}, "line": {}, "false_sharing": {}}})",
                        json_string(global.name), portable(global.place.file), global.place.line,
                        json_line(sharing_json(global.sharing)));
  }

  const ScanReport& report_;
  std::string out_;
};

}  // namespace

std::string saved_scan_of(const ScanReport& report) { return ScanWriter(report).text(); }

}  // namespace padlens
