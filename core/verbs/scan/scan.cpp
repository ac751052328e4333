#include "verbs/scan/scan.h"

#include "model/holders.h"
#include "support/error.h"
#include "target/file_host.h"
#include "value/placement.h"
#include "verbs/scan/budgets.h"
#include "verbs/scan/records.h"

namespace padlens {
namespace {

constexpr TextOption kContains{
    {.name = "--contains", .value = "TYPE", .help = "Only types that hold this one by value"}};
constexpr NumberOption kMinSize{
    {.name = "--min-size", .value = "N", .help = "Only types of at least N bytes"}};
constexpr NumberOption kMaxSize{
    {.name = "--max-size", .value = "N", .help = "Only types of at most N bytes"}};
constexpr NumberOption kMinWaste{
    {.name = "--min-waste", .value = "N", .help = "Only types with at least N bytes of padding"}};
constexpr Flag kReorderable{
    {.name = "--reorderable", .help = "Only types that another order makes smaller"}};
constexpr Flag kMisaligned{{.name = "--misaligned", .help = "Only types with a misaligned member"}};
constexpr Flag kFalseSharing{
    {.name = "--false-sharing", .help = "Only types whose atomics or locks share a line"}};
constexpr Flag kSystem{{.name = "--system", .help = "List the types of system headers too"}};

std::vector<ScannedType> scan_modules(Program& program,
                                      const std::function<bool(Module&)>& is_wanted) {
  std::vector<FoundType> records;
  for (size_t i = 0; i < program.module_count(); ++i) {
    if (!is_wanted(program.module(i))) continue;
    std::vector<FoundType> more = program.module(i).types().records(nullptr);
    if (records.empty()) records.swap(more);
    std::ranges::move(more, std::back_inserter(records));
  }
  return list_records(std::move(records));
}

std::vector<ScannedType> scan_host(Context& context) {
  const std::vector<std::string>& more = context.request.operands;
  if (context.is_on_files()) {
    std::vector<std::string> paths = context.program.paths();
    paths.insert(paths.end(), more.begin(), more.end());
    return scan_files(context.program, paths);
  }
  if (!more.empty())
    fail(
        "in a debugger, a core or a process, scan takes the loaded program and no operand. To pick "
        "types, use --name "
        "'{}'.",
        more.front());
  context.release_process();
  if (context.has_only_native_types())
    return list_records(context.host.native_types()->records(nullptr));
  context.need_debug_info();
  const Module& main = context.program.module(0);
  return scan_modules(context.program, [&](Module& module) {
    return (&module == &main || context.options[kSystem] || !module.is_system()) &&
           module.has_types();
  });
}

void apply_filters(Context& context, std::vector<ScannedType>& types) {
  const Options& options = context.options;
  const auto keep = [&](const auto& is_wanted) { std::erase_if(types, std::not_fn(is_wanted)); };
  keep_matching(types, name_queries(options[option::kName], context.program),
                options[option::kSource]);
  if (const auto least = options[kMinSize])
    keep([&](const ScannedType& type) { return type.size >= *least; });
  if (const auto most = options[kMaxSize])
    keep([&](const ScannedType& type) { return type.size <= *most; });
  if (const auto least = options[kMinWaste])
    keep([&](const ScannedType& type) { return type.padding.floor_bytes() >= *least; });
  if (const NameQuery part(options[kContains]); !options[kContains].empty())
    keep([&](const ScannedType& type) { return holds_by_value(*type.type, part); });
  if (options[kMisaligned])
    keep([](const ScannedType& type) { return has_misaligned_member(*type.type); });
  if (options[kFalseSharing])
    keep([&](const ScannedType& type) {
      return has_synchronisers_sharing_line(*type.type, context.line_size(*type.type));
    });
}

std::vector<ScanDrawing> drawings_of(Context& context, const std::vector<ScannedType>& types) {
  std::vector<ScanDrawing> drawings(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    drawings[i].line_size = context.line_size(*types[i].type);
    if (types[i].saving() != 0)
      drawings[i].smaller_order.emplace(reorder(*types[i].type, {.fewest_moves = false}));
  }
  return drawings;
}

Answer run(Context& context) {
  const Options& options = context.options;
  constexpr size_t kListed = 20;
  ScanReport report{.types = scan_host(context),
                    .has_budgets = !options[kNoPadding].empty() || !options[kBudget].empty(),
                    .most_listed = context.most_listed(kListed),
                    .lists_system_types = options[kSystem] || options[option::kAll] ||
                                          !options[option::kName].empty() ||
                                          !options[option::kSource].empty()};
  apply_filters(context, report.types);
  rank_by_saving(report.types, context.console);
  if (options[kReorderable])
    std::erase_if(report.types, [](const ScannedType& type) { return type.saving() == 0; });
  report.broken_budgets = broken_budgets(context, report.types);

  const Status status = report.broken_budgets.empty() ? Status::kDone : Status::kFound;
  if (options[option::kJson]) return {saved_scan_of(report), status};
  if (options[option::kHtml])
    return {html_of(report, drawings_of(context, report.types),
                    std::filesystem::path(context.program.image(0).path).filename()),
            status};
  Page page = context.page();
  print(report, page);
  return {page.finish(), status};
}

}  // namespace

std::vector<ScannedType> scan_files(Program& program, const std::vector<std::string>& paths) {
  program.update(FileHost(paths).modules());
  std::vector<ScannedType> types = scan_modules(program, [](Module& module) {
    module.need_types();
    return true;
  });
  if (types.empty() && !program.warnings().empty()) fail("{}", program.warnings().front());
  return types;
}

std::vector<NameQuery> name_queries(const std::vector<std::string>& patterns, Program& program) {
  std::vector<NameQuery> queries;
  for (const std::string& pattern : patterns) {
    const NameQuery query(pattern);
    queries.push_back(query);
    for (const FoundType& found :
         query.is_glob() ? std::vector<FoundType>() : program.find_types(query, std::nullopt)) {
      if (found.type->is_typedef && found.type->as_record() != nullptr)
        queries.emplace_back("::" + record_name(*found.type));
    }
  }
  return queries;
}

void keep_matching(std::vector<ScannedType>& types, const std::vector<NameQuery>& names,
                   const std::vector<std::string>& sources) {
  std::erase_if(types, [&](const ScannedType& type) {
    const auto has_source = [&](const std::string& pattern) {
      return matches_source(type.place.file, pattern);
    };
    return (!names.empty() && !matches_name(type, names)) ||
           (!sources.empty() && std::ranges::none_of(sources, has_source));
  });
}

Verb scan_verb() {
  return {
      .name = "scan",
      .summary = "Every record of the program, ranked by waste",
      .shell_operands = "PROGRAM...",
      .reads = Verb::Reads::kModules,
      .options = {option::kAll, option::kCacheLine, option::kName, option::kSource, kContains,
                  kMinSize, kMaxSize, kMinWaste, kReorderable, kMisaligned, kFalseSharing, kSystem,
                  option::kTop, kNoPadding, kBudget, option::kHtml, option::kTypesFrom},
      .run = run};
}

}  // namespace padlens
