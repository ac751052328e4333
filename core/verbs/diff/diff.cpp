#include "verbs/diff/diff.h"

#include <future>

#include "sources/file_kind.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/parallel.h"
#include "verbs/diff/censuses.h"
#include "verbs/diff/values.h"
#include "verbs/operands.h"
#include "verbs/scan/scan.h"

namespace padlens {
namespace {

constexpr Flag kGrowth{
    {.name = "--growth", .help = "Exit with 1 only if a type grew", .is_for_shell = true}};

constexpr RepeatedOption kPair{{.name = "--pair",
                                .value = "OLD=NEW",
                                .help = "Compare these two types, whatever their names",
                                .is_for_shell = true}};

Scan load_side(Program& program, const std::string& path) {
  return kind_of_file(path) != FileKind::kOther
             ? scan_files(program, {path})
             : read_scan(as_chars(MappedFile(path).bytes()), path);
}

const ScannedType* record_for_pair(const Scan& scan, std::string_view typed,
                                   const std::string& path) {
  const NameQuery query(typed);
  std::multimap<unsigned, const ScannedType*> ranked;
  std::vector<std::string> names;
  for (const ScannedType& type : scan.types) {
    names.push_back(type.name);
    if (ScanFilter{{query}}.allows(type))
      ranked.emplace(query.distance(type.name).value_or(1), &type);
  }
  if (ranked.empty())
    fail("--pair: {} has no record named '{}'.{}", path, query.text(),
         did_you_mean(query.text(), names));
  if (const size_t count = ranked.count(ranked.begin()->first); count > 1)
    fail("--pair: '{}' names {} in {}, such as {} and {}. Give more of the name.", query.text(),
         counted(count, "record"), path, ranked.begin()->second->name,
         std::next(ranked.begin())->second->name);
  return ranked.begin()->second;
}

Answer compare_builds(Context& context) {
  const std::vector<std::string>& paths = context.request.operands;
  Program& old_program = context.program;
  context.session.second_program = std::make_unique<Program>(Program::Settings());
  Program& new_program = *context.session.second_program;
  auto loading = std::async(worker_count() > 1 ? std::launch::async : std::launch::deferred,
                            load_side, std::ref(new_program), paths[1]);
  const Scan before = load_side(old_program, paths[0]);
  const Scan after = loading.get();
  for (std::string& warning : new_program.warnings()) context.warn(std::move(warning));

  const Options& options = context.options;
  ScanFilter filter{name_queries(options[option::kName], old_program), options[option::kSource]};
  filter.names.append_range(name_queries(options[option::kName], new_program));
  for (const std::string& name : options[option::kName]) {
    ScanFilter one{name_queries({name}, old_program)};
    one.names.append_range(name_queries({name}, new_program));
    const auto has_match = [&](const Scan* scan) {
      return std::ranges::any_of(scan->types,
                                 [&](const ScannedType& type) { return one.allows(type); }) ||
             std::ranges::any_of(scan->enums, [&](const ScannedEnum& item) {
               return one.allows(item.name, item.place);
             });
    };
    if (!has_match(&before) && !has_match(&after))
      fail("--name {} can match no type on either side.", name);
  }
  std::vector<RecordPair> pairs;
  for (const std::string_view pair : options[kPair]) {
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos)
      fail("--pair takes OLD=NEW, such as 'ffi::Sample=sample_t', not '{}'.", pair);
    pairs.emplace_back(record_for_pair(before, pair.substr(0, equals), paths[0]),
                       record_for_pair(after, pair.substr(equals + 1), paths[1]));
  }

  BuildDiff diff = diff_builds(before, after, filter, std::move(pairs));
  // A typo must not pass for "nothing changed".
  if (diff.compared == 0)
    fail("nothing was compared: {}. --pair OLD=NEW compares two types with different names.",
         filter.is_empty() ? "the two have no type in common"
                           : "--name and --source match no type that both sides have");
  constexpr size_t kListed = 8;
  diff.most_listed = context.most_listed(kListed);
  diff.counts_only_growth = options[kGrowth];
  const auto counts = [&](const auto& change) {
    return !options[kGrowth] || change.after->size > change.before->size;
  };
  const Status status =
      std::ranges::any_of(diff.changes, counts) || std::ranges::any_of(diff.enum_changes, counts)
          ? Status::kFound
          : Status::kDone;
  return options[option::kSarif] ? Answer{sarif_of(diff), status} : context.answer(diff, status);
}

Answer compare_censuses(Context& context) {
  const Options& options = context.options;
  if (!options[option::kName].empty() || !options[option::kSource].empty() ||
      !options[kPair].empty() || options[option::kSarif])
    fail(
        "--name, --source, --pair and --sarif are for the types of builds, and these are saved "
        "censuses.");
  CensusDiff diff = diff_censuses(context.request.operands[0], context.request.operands[1]);
  constexpr size_t kListed = 12;
  diff.most_listed = context.most_listed(kListed);
  const auto counts = [&](const CensusDiff::Change& change) {
    return !options[kGrowth] || change.growth() > 0;
  };
  const bool found =
      std::ranges::any_of(diff.rows, counts) || std::ranges::any_of(diff.types, counts);
  return context.answer(diff, found ? Status::kFound : Status::kDone);
}

Answer compare_values(Context& context) {
  const auto side = [&](const std::string& text) {
    Object object = resolve(context, text, Want::kValue);
    if (!object.content)
      fail(
          "'{}' is a type, and diff compares two values here. Two builds are compared by `padlens "
          "diff`.",
          text);
    return object;
  };
  const Object left = side(context.request.operands[0]);
  const Object right = side(context.request.operands[1]);
  constexpr size_t kListed = 50;
  const ValueDiff diff = diff_values(
      left, right, std::min(context.most_listed(kListed), limits::kRows), context.console);
  return context.answer(diff, diff.differences.empty() ? Status::kDone : Status::kFound);
}

Answer run(Context& context) {
  if (const size_t count = context.request.operands.size(); count != 2) {
    fail("diff takes two operands, not {}: {}.", count,
         context.is_on_files() ? "two builds, saved scans or saved censuses, the old one first"
                               : "two values, each in parentheses if it has spaces");
  }
  if (!context.is_on_files() && context.options[option::kSarif])
    fail("--sarif is for two builds, not for two values.");
  if (!context.is_on_files()) return compare_values(context);
  const bool has_census =
      std::ranges::any_of(context.request.operands, [](const std::string& path) {
        return kind_of_file(path) == FileKind::kOther &&
               is_saved_census(as_chars(MappedFile(path).bytes()));
      });
  return has_census ? compare_censuses(context) : compare_builds(context);
}

}  // namespace

Verb diff_verb() {
  return {.name = "diff",
          .summary = "What differs between two values, or two builds or censuses in the shell",
          .operands = "A B",
          .shell_operands = "OLD NEW | PROGRAM --core CORE A B",
          .first_operand = Verb::FirstOperand::kOther,
          .options = {option::kAll, option::kCall, option::kPick, option::kTypesFrom, option::kName,
                      option::kSource, kGrowth, kPair, option::kSarif},
          .run = run};
}

}  // namespace padlens
