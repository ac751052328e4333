#include <future>

#include "command/verbs.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/parallel.h"
#include "verbs/operands.h"
#include "verbs/scan/saved_scan.h"
#include "verbs/scan/scan.h"
#include "verbs/scan/text.h"

namespace padlens {
namespace {

std::vector<ScannedType> load_side(Program& program, const std::string& path) {
  const MappedFile file(path);
  const std::string_view text = as_chars(file.bytes());
  const bool is_binary = text.starts_with("\177ELF") || text.starts_with("!<");
  return is_binary ? scan_files(program, {path}) : read_scan(text, path);
}

Answer diff_builds(Context& context) {
  Program& old_program = context.program;
  Program& new_program = context.session.second_program();
  auto loading = std::async(worker_count() > 1 ? std::launch::async : std::launch::deferred,
                            load_side, std::ref(new_program), context.request.operands[1]);
  std::vector<ScannedType> before = load_side(old_program, context.request.operands[0]);
  std::vector<ScannedType> after = loading.get();
  for (std::string& warning : new_program.warnings()) context.warn(std::move(warning));
  const Options& options = context.options;
  std::vector<NameQuery> names = name_queries(options.name, old_program);
  std::ranges::move(name_queries(options.name, new_program), std::back_inserter(names));
  apply_filters(options, names, before);
  apply_filters(options, names, after);
  // A typo must not pass for "nothing changed".
  if (before.empty() && after.empty() && !(options.name.empty() && options.source.empty()))
    fail("--name and --source match no type on either side.");
  const ScanDiff diff = diff_scans(before, after);
  const bool found = std::ranges::any_of(diff.changes, [&](const TypeChange& change) {
    return !context.options.growth || change.after->size > change.before->size;
  });
  const Status status = found ? Status::kFound : Status::kDone;
  if (context.options.json) return {json_text(scan_diff_json(diff)), status};
  Page page = context.page();
  constexpr size_t kListed = 8;
  print_scan_diff(diff, options.all ? SIZE_MAX : kListed, page);
  return {page.finish(), status};
}

Answer diff_objects(Context& context) {
  const auto side = [&](const std::string& text) {
    Object object = resolve(context, text);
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
  const ValueDiff diff =
      diff_values(left, right, context.options.all ? limits::kRows : kListed, context.console);
  const Status status = diff.differences.empty() ? Status::kDone : Status::kFound;
  if (context.options.json) return {json_text(value_diff_json(diff, *left.type)), status};
  Page page = context.page();
  print_value_diff(diff, left, right, page);
  return {page.finish(), status};
}

}  // namespace

Answer run_diff(Context& context) {
  if (const size_t count = context.request.operands.size(); count != 2) {
    fail("diff takes two operands, not {}: {}.", count,
         context.host.is_debugger() ? "two values, each in parentheses if it has spaces"
                                    : "two builds or saved scans, the old one first");
  }
  return context.host.is_debugger() ? diff_objects(context) : diff_builds(context);
}

}  // namespace padlens
