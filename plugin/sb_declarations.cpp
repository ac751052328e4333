#include "sb_declarations.h"

#include <absl/strings/str_split.h>

#include <filesystem>

#include "lldb_host.h"
#include "support/text.h"

namespace padlens {
namespace {

std::optional<Access> access_named(std::string_view word) {
  if (word == "public") return Access::kPublic;
  if (word == "protected") return Access::kProtected;
  return word == "private" ? std::optional(Access::kPrivate) : std::nullopt;
}

// The lines of nested definitions are indented further.
bool declares(std::string_view line, const std::string& field) {
  if (!line.starts_with("    ") || line.starts_with("     ") || line.starts_with("    static ") ||
      line.starts_with("    typedef ") || !line.ends_with(';'))
    return false;
  if (field.empty())
    return line.contains("(anonymous") && trimmed(line.substr(0, line.size() - 1)).ends_with(')');
  for (size_t at = 0; (at = line.find(field, at + 1)) != std::string_view::npos;) {
    const std::string_view rest = line.substr(at + field.size());
    if (!is_identifier_char(line[at - 1]) &&
        (rest.find_first_of(";[)") == 0 || rest.starts_with(" :")))
      return true;
  }
  return false;
}

// What stands between `key` and the next `end`.
std::string_view value_after(std::string_view line, std::string_view key, std::string_view end) {
  const size_t at = line.find(key);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + key.size());
  return line.substr(0, line.find(end));
}

std::string path_of_file(const lldb::SBFileSpec& file) {
  return (std::filesystem::path(text_of(file.GetDirectory())) / text_of(file.GetFilename()))
      .lexically_normal();
}

}  // namespace

Definition::Definition(lldb::SBType type) {
  lldb::SBStream stream;
  type.GetDescription(stream, lldb::eDescriptionLevelFull);
  lines_ = absl::StrSplit(text_of(stream.GetData()), '\n');
}

bool Definition::has_tag() const {
  return trimmed(std::string_view(lines_.front()).substr(0, lines_.front().find('{')))
      .contains(' ');
}

std::vector<DirectBase> Definition::bases() const {
  std::vector<DirectBase> bases;
  bool is_virtual = false;
  for (const std::string& word : std::vector<std::string>(absl::StrSplit(lines_.front(), ' '))) {
    if (const auto access = access_named(word))
      bases.push_back({.is_virtual = is_virtual, .access = *access});
    is_virtual = word == "virtual";
  }
  return bases;
}

void Definition::set_access_of_fields(Record& record) const {
  Access access = record.key == RecordKey::kClass ? Access::kPrivate : Access::kPublic;
  auto field = std::ranges::find_if(record.members, &Member::is_field);
  for (const std::string& line : lines_) {
    if (line.ends_with(':'))
      access = access_named(std::string_view(line).substr(0, line.size() - 1)).value_or(access);
    if (field != record.members.end() && declares(line, field->name)) field++->access = access;
  }
}

SourceLine DeclarationFinder::place_of(lldb::SBType type) {
  const std::string name = text_of(type.GetName());

  const std::string output =
      run_command(target_.GetDebugger(),
                  fmt::format("target modules lookup --all --type {}", lldb_quoted(name)))
          .value_or("");
  std::map<std::string, std::string> places;  // Each with its module.
  std::string module;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(output, '\n'))) {
    if (line.ends_with(':') && line.contains(" found in "))
      module = value_after(line, " found in ", ":");
    const std::string_view qualified = value_after(line, ", qualified = \"", "\", ");
    const std::string_view size = value_after(line, ", byte-size = ", ",");
    if (line.starts_with("id = ") &&
        (qualified.empty() ? value_after(line, ", name = \"", "\", ") : qualified) == name &&
        (size.empty() || parse_number(size) == type.GetByteSize()))
      places.emplace(value_after(line, ", decl = ", ", compiler_type"), module);
  }
  places.erase("");
  if (places.size() != 1) return {};
  const std::vector<std::string> parts = absl::StrSplit(places.begin()->first, ':');
  return {whole_path(places.begin()->second, parts.front()),
          static_cast<uint32_t>(parts.size() > 1 ? parse_number(parts[1]).value_or(0) : 0)};
}

std::string DeclarationFinder::whole_path(const std::string& module_path, const std::string& name) {
  lldb::SBModule module = target_.FindModule(lldb::SBFileSpec(module_path.c_str(), false));
  const auto [entry, is_new] = paths_by_module_.try_emplace(module_path);
  std::map<std::string, std::string>& paths = entry->second;
  for (uint32_t i = 0; is_new && i < module.GetNumCompileUnits(); ++i) {
    const lldb::SBCompileUnit unit = module.GetCompileUnitAtIndex(i);
    for (uint32_t j = 0, count = unit.GetNumSupportFiles(); j < count; ++j) {
      const lldb::SBFileSpec file = unit.GetSupportFileAtIndex(j);
      const std::string path = path_of_file(file);
      auto& [last_name, known] = *paths.try_emplace(text_of(file.GetFilename()), path).first;
      if (known != path) known = last_name;
    }
  }
  const auto found = paths.find(name);
  return found != paths.end() ? found->second : name;
}

}  // namespace padlens
