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

std::vector<ScannedType> load_side(Program& program, const std::string& path) {
  return kind_of_file(path) != FileKind::kOther ? scan_files(program, {path}) : read_scan(as_chars(MappedFile(path).bytes()), path);
}

Answer compare_builds(Context& context) {
  Program& old_program = context.program;
  context.session.second_program = std::make_unique<Program>(Program::Settings());
  Program& new_program = *context.session.second_program;
  auto loading = std::async(worker_count() > 1 ? std::launch::async : std::launch::deferred,
                            load_side, std::ref(new_program), context.request.operands[1]);
  std::vector<ScannedType> before = load_side(old_program, context.request.operands[0]);
  std::vector<ScannedType> after = loading.get();
  for (std::string& warning : new_program.warnings()) context.warn(std::move(warning));

  const Options& options = context.options;
  const std::vector<std::string>& sources = options[option::kSource];
  std::vector<NameQuery> names = name_queries(options[option::kName], old_program);
  names.append_range(name_queries(options[option::kName], new_program));
  keep_matching(before, names, sources);
  keep_matching(after, names, sources);
  // A typo must not pass for "nothing changed".
  if (before.empty() && after.empty() && !(names.empty() && sources.empty()))
    fail("--name and --source match no type on either side.");

  BuildDiff diff = diff_builds(before, after);
  constexpr size_t kListed = 8;
  diff.most_listed = context.most_listed(kListed);
  const bool found = std::ranges::any_of(diff.changes, [&](const TypeChange& change) {
    return !options[kGrowth] || change.after->size > change.before->size;
  });
  return context.answer(diff, found ? Status::kFound : Status::kDone);
}

Answer compare_censuses(Context& context) {
  const Options& options = context.options;
  if (!options[option::kName].empty() || !options[option::kSource].empty())
    fail("--name and --source choose among the types of builds, and these are saved censuses.");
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
  if (!context.is_on_files()) return compare_values(context);
  const bool has_census = std::ranges::any_of(
      context.request.operands,
      [](const std::string& path) { return kind_of_file(path) == FileKind::kOther && is_saved_census(as_chars(MappedFile(path).bytes())); });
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
                      option::kSource, kGrowth},
          .run = run};
}

}  // namespace padlens
