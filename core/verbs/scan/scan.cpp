#include "verbs/scan/scan.h"

#include <ranges>

#include "model/holders.h"
#include "support/error.h"
#include "target/file_host.h"
#include "value/placement.h"
#include "verbs/scan/budgets.h"
#include "verbs/scan/checkout.h"
#include "verbs/scan/insides.h"
#include "verbs/scan/records.h"
#include "verbs/show/show.h"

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
    {.name = "--false-sharing", .help = "Only what can make threads share a cache line"}};
constexpr Flag kSystem{{.name = "--system", .help = "List the types of system headers too"}};

using ModuleList = std::vector<Module*>;

ModuleList modules_of_files(Program& program, const std::vector<std::string>& paths) {
  program.update(FileHost(paths).modules());
  ModuleList modules;
  for (size_t i = 0; i < program.module_count(); ++i)
    modules.emplace_back(&program.module(i))->need_types();
  return modules;
}

// Empty if the types are the debugger's.
ModuleList modules_to_scan(Context& context) {
  Program& program = context.program;
  const std::vector<std::string>& more = context.request.operands;
  if (context.is_on_files()) {
    std::vector<std::string> paths = program.paths();
    paths.append_range(more);
    return modules_of_files(program, paths);
  }
  if (!more.empty())
    fail(
        "in a debugger, a core or a process, scan takes the loaded program and no operand. To pick "
        "types, use --name '{}'.",
        more.front());
  context.release_process();
  ModuleList modules;
  if (context.has_only_native_types()) return modules;
  context.need_debug_info();
  for (size_t i = 0; i < program.module_count(); ++i) {
    Module& module = program.module(i);
    if ((i == 0 || context.options[kSystem] || !module.is_system()) && module.has_types())
      modules.push_back(&module);
  }
  return modules;
}

std::vector<ScannedType> records_in(const ModuleList& modules, Program& program) {
  std::vector<FoundType> records;
  for (Module* module : modules) {
    std::vector<FoundType> more = module->types().records(nullptr);
    for (FoundType& record : more) record.module = &module->image.path;
    if (records.empty()) records.swap(more);
    records.append_range(std::views::as_rvalue(more));
  }
  if (records.empty() && !program.warnings().empty()) fail("{}", program.warnings().front());
  return list_records(std::move(records));
}

std::vector<ScannedEnum> enums_in(const ModuleList& modules, std::span<const ScannedType> types) {
  std::vector<FoundType> named;
  for (Module* module : modules) named.append_range(module->types().enums());
  return list_enums(named, types);
}

// An array's finding is also that of its element type, which is where the fix goes.
void find_sharing(Context& context, const ModuleList& modules, ScanReport& report) {
  std::vector<ScannedType>& types = report.scan.types;
  if (types.empty() && modules.empty()) return;
  SharingFinder finder(context.options[option::kCacheLine].value_or(
      (types.empty() ? modules.front()->file().target() : *types.front().type->target).cache_line));
  for (Module* module : modules)
    report.sharing_globals.append_range(
        finder.among(module->variables().globals(), module->file().layout().is_linked));
  std::map<std::pair<std::string, uint64_t>, FalseSharing> by_element;
  const auto note_elements = [&](const FalseSharing& sharing) {
    for (const FalseSharing::Array& array : sharing.arrays)
      by_element.try_emplace(
          {array.element->name, array.element->signature},
          FalseSharing{sharing.line_size, {sharing.lines[array.line]}, {sharing.fixes[array.fix]}});
  };
  for (const SharingGlobal& global : report.sharing_globals) note_elements(global.sharing);
  for (ScannedType& type : types) {
    if (FalseSharing own = type.is_library ? FalseSharing() : finder.in_type(*type.type);
        !own.lines.empty())
      note_elements(*(type.sharing = std::make_shared<FalseSharing>(std::move(own))));
  }
  for (ScannedType& type : types) {
    const auto found = by_element.find({type.type->bare().name, type.type->signature});
    type.shares_only_as_element = !type.sharing && !type.is_library && found != by_element.end();
    if (type.shares_only_as_element) type.sharing = std::make_shared<FalseSharing>(found->second);
  }
}

void apply_filters(Context& context, const ScanFilter& filter, std::vector<ScannedType>& types) {
  const Options& options = context.options;
  const auto keep = [&](const auto& is_wanted) { std::erase_if(types, std::not_fn(is_wanted)); };
  if (!filter.is_empty()) keep([&](const ScannedType& type) { return filter.allows(type); });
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
  if (options[kFalseSharing]) keep([](const ScannedType& type) { return type.sharing != nullptr; });
}

std::string web_page_of(Context& context, const std::vector<ScannedType>& types) {
  WebPage page(std::filesystem::path(context.program.image(0).path).filename());
  for (const ScannedType& type : types) {
    context.console.step("Drawing", &type - types.data(), types.size());
    DrawnType drawn = draw_type(context, *type.type);
    drawn.name = type.name;
    drawn.other_names = type.aliases;
    drawn.other_names.append_range(type.typedefs);
    drawn.is_system = type.is_system;
    page.add(drawn);
  }
  return page.text();
}

// A saved scan leaves out what the standard library's version decides, and where the checkout is.
void prepare_for_saving(const ModuleList& modules, const ScanFilter& filter, bool keeps_library,
                        ScanReport& report) {
  Scan& scan = report.scan;
  if (!keeps_library) std::erase_if(scan.types, std::mem_fn(&ScannedType::is_library));
  scan.enums = enums_in(modules, scan.types);
  std::erase_if(scan.enums, [&](const ScannedEnum& item) {
    return item.holders.empty() && !filter.allows(item.name, item.place);
  });
}

Answer run(Context& context) {
  const Options& options = context.options;
  constexpr size_t kListed = 20;
  const Budgets budgets = read_budgets(options);
  const ModuleList modules = modules_to_scan(context);
  const ScanFilter filter{name_queries(options[option::kName], context.program),
                          options[option::kSource]};
  const bool wants_all = options[kSystem] || options[option::kAll] || !filter.is_empty();
  ScanReport report{
      .scan = {modules.empty() ? list_records(context.host.native_types()->records(nullptr))
                               : records_in(modules, context.program)},
      .tells_sharing = options[kFalseSharing],
      .has_budgets = !budgets.is_empty(),
      .most_listed = context.most_listed(kListed),
      .lists_system_types = wants_all};
  std::vector<ScannedType>& types = report.scan.types;
  if (options[option::kJson]) report.roots = checkout_roots(types);
  if (options[kFalseSharing] || !budgets.no_false_sharing.empty())
    find_sharing(context, modules, report);
  std::erase_if(report.sharing_globals, [&](const SharingGlobal& global) {
    return !filter.allows(global.name, global.place);
  });
  apply_filters(context, filter, types);
  rank_by_saving(types, context.common_prefixes(), context.console);
  if (options[kReorderable])
    std::erase_if(types, [](const ScannedType& type) { return type.saving() == 0; });
  if (options[option::kJson])
    prepare_for_saving(modules, filter, wants_all || report.has_budgets, report);
  report.broken_budgets = broken_budgets(budgets, context.program, report);

  const Status status = report.broken_budgets.empty() ? Status::kDone : Status::kFound;
  if (options[option::kJson]) return {saved_scan_of(report), status};
  if (options[option::kSarif]) return {sarif_of(report), status};
  if (options[option::kHtml]) return {web_page_of(context, types), status};
  Page page = context.page();
  print(report, page);
  return {page.finish(), status};
}

}  // namespace

Scan scan_files(Program& program, const std::vector<std::string>& paths) {
  const ModuleList modules = modules_of_files(program, paths);
  Scan scan{records_in(modules, program)};
  scan.enums = enums_in(modules, scan.types);
  return scan;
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

bool ScanFilter::allows(const std::string& name, const SourceLine& place) const {
  return allows(ScannedType{.name = name, .place = place});
}

bool ScanFilter::allows(const ScannedType& type) const {
  const auto has_source = [&](const std::string& pattern) {
    return matches_source(type.place.file, pattern);
  };
  return (names.empty() || matches_name(type, names)) &&
         (sources.empty() || std::ranges::any_of(sources, has_source));
}

Verb scan_verb() {
  return {.name = "scan",
          .summary = "Every record of the program, ranked by waste",
          .shell_operands = "PROGRAM...",
          .reads = Verb::Reads::kModules,
          .options = {option::kAll, option::kCacheLine, option::kName,  option::kSource,
                      kContains,    kMinSize,           kMaxSize,       kMinWaste,
                      kReorderable, kMisaligned,        kFalseSharing,  kSystem,
                      option::kTop, kNoPadding,         kBudget,        kNoFalseSharing,
                      kBudgetFile,  option::kHtml,      option::kSarif, option::kTypesFrom},
          .run = run};
}

}  // namespace padlens
