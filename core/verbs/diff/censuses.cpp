#include "verbs/diff/censuses.h"

#include <ranges>

#include "support/error.h"
#include "support/files.h"

namespace padlens {
namespace {

using Saved = nlohmann::json;

std::optional<std::string> optional_text(const Saved& item, const char* key) {
  return item.at(key).is_null() ? std::nullopt : std::optional<std::string>(item.at(key));
}

Form form_named(const std::string& name) {
  for (uint8_t form = 0; form <= std::to_underlying(Form::kBuckets); ++form) {
    if (name_of(Form{form}) == name) return Form{form};
  }
  fail("it has a row of the form \"{}\", which this padlens does not know", name);
}

class CensusComparer {
 public:
  void add(size_t side, const Saved& census) {
    if (!census.at("heap_bytes").is_null())
      diff_.heap_bytes.at(side) = whole_number_at(census, "heap_bytes");
    if (census.contains("allocator"))
      diff_.allocators.at(side) = optional_text(census, "allocator").value_or("");
    // The first release saved no rows, and one with an unknown allocator has none.
    diff_.has_rows &= census.contains("heap") && diff_.heap_bytes.at(side).has_value();
    for (const Saved& item : census.value("heap", Saved::array())) add_row(side, item);
    for (const Saved& item : census.at("types").get_ref<const Saved::array_t&>()) {
      CensusDiff::Change& change = types_[item.at("type")];
      change.row.type = item.at("type");
      change.counts.at(side) += whole_number_at(item, "count");
      change.bytes.at(side) += whole_number_at(item, "bytes");
    }
    for (const Saved& problem : census.at("problems"))
      diff_.problems.at(side).push_back(problem.get<std::string>());
  }

  CensusDiff take() {
    if (diff_.has_rows) diff_.rows = ranked(std::views::values(rows_));
    diff_.types = ranked(std::views::values(types_));
    return std::move(diff_);
  }

 private:
  // How a type is known, and who came to an object first, may differ by chance between two runs.
  void add_row(size_t side, const Saved& item) {
    const Form form = form_named(item.at("form"));
    HeapRow row{.type = optional_text(item, "type"),
                .held_by = form == Form::kObject ? std::nullopt : optional_text(item, "held_by"),
                .form = form,
                .is_reachable = item.at("reachable")};

    CensusDiff::Change& change = rows_[{row.type, row.held_by, row.form, row.is_reachable}];
    change.row = std::move(row);
    change.counts.at(side) += whole_number_at(item, "blocks");
    change.bytes.at(side) += whole_number_at(item, "bytes");
  }

  static std::vector<CensusDiff::Change> ranked(const auto& all) {
    std::vector<CensusDiff::Change> changes;
    for (const CensusDiff::Change& change : all) {
      if (change.growth() != 0 || change.counts[0] != change.counts[1]) changes.push_back(change);
    }
    std::ranges::stable_sort(changes, std::greater(), [](const CensusDiff::Change& change) {
      return std::abs(change.growth());
    });
    return changes;
  }

  using Name = std::optional<std::string>;

  CensusDiff diff_;
  std::map<std::tuple<Name, Name, Form, bool>, CensusDiff::Change> rows_;
  std::map<std::string, CensusDiff::Change> types_;
};

}  // namespace

bool is_saved_census(std::string_view text) {
  constexpr std::string_view kKey = "\"skipped_pointers\"";
  if (text.starts_with("\177ELF") || text.starts_with("!<")) return false;
  // In a scan, that could only be the name of a member, which no colon follows.
  const size_t at = text.find(kKey);
  return at != std::string_view::npos &&
         trimmed(text.substr(at + kKey.size(), 64)).starts_with(':');
}

CensusDiff diff_censuses(const std::string& old_path, const std::string& new_path) {
  CensusComparer comparer;
  for (size_t side = 0; const std::string& path : {old_path, new_path}) {
    const MappedFile file(path);
    if (!is_saved_census(as_chars(file.bytes())))
      fail("{} is not a saved census (the output of census --json), and the other file is.", path);
    read_saved(as_chars(file.bytes()), path, "is a damaged census",
               [&](const Saved& census) { comparer.add(side++, census); });
  }
  return comparer.take();
}

}  // namespace padlens
