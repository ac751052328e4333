#include "verbs/scan/scan.h"

#include "command/verbs.h"
#include "model/holders.h"
#include "output/html.h"
#include "support/error.h"
#include "target/file_host.h"
#include "verbs/scan/saved_scan.h"
#include "verbs/scan/text.h"
#include "verbs/show/placement.h"

namespace padlens {
namespace {

std::vector<ScannedType> scan_modules(Program& program,
                                      const std::function<bool(Module&)>& is_wanted) {
  std::vector<FoundType> records;
  for (size_t i = 0; i < program.module_count(); ++i) {
    if (!is_wanted(program.module(i))) continue;
    std::vector<FoundType> more = program.module(i).info->records();
    if (records.empty()) records.swap(more);
    std::ranges::move(more, std::back_inserter(records));
  }
  return list_records(std::move(records));
}

bool matches_name(const ScannedType& type, const std::vector<NameQuery>& queries) {
  return std::ranges::any_of(queries, [&](const NameQuery& query) {
    const auto fits = [&](const std::string& name) { return query.fits(name); };
    return fits(type.name) || std::ranges::any_of(type.aliases, fits);
  });
}

// A budget that matches nothing is an error: a renamed type must not pass for a kept promise.
std::vector<std::string> broken_budgets(const Options& options, Program& program,
                                        const std::vector<ScannedType>& types) {
  std::vector<std::string> broken;
  const auto check = [&](const std::string& pattern, const auto& complaint) {
    const std::vector<NameQuery> query = name_queries({pattern}, program);
    bool matched = false;
    for (const ScannedType& type : types) {
      if (!matches_name(type, query)) continue;
      matched = true;
      if (const std::string text = complaint(type); !text.empty())
        broken.push_back(fmt::format("{} ({}) {}.", type.name, short_place(type.place), text));
    }
    if (!matched) fail("the budget for '{}' matches no type.", pattern);
  };
  for (const std::string& pattern : options.no_padding) {
    check(pattern, [](const ScannedType& type) {
      if (!type.padding.is_zero())
        return fmt::format("has {} of padding", amount_text(type.padding));
      return type.unknown.is_zero() ? ""
                                    : fmt::format("has {} that are unknown and may be padding",
                                                  amount_text(type.unknown));
    });
  }
  for (const std::string& budget : options.budget) {
    const size_t equals = budget.rfind('=');
    const std::optional<uint64_t> most = equals != std::string::npos
                                             ? parse_number(trimmed(budget.substr(equals + 1)))
                                             : std::nullopt;
    if (!most) fail("--budget takes GLOB=BYTES, such as 'Packet*=64', not '{}'.", budget);
    check(budget.substr(0, equals), [&](const ScannedType& type) {
      return type.size > *most ? fmt::format("has {} bytes, over its {}", type.size, *most) : "";
    });
  }
  return broken;
}

std::vector<ScannedType> scan_host(Context& context) {
  const std::vector<std::string>& more = context.request.operands;
  if (!context.host.is_debugger()) {
    std::vector<std::string> paths = context.program.paths();
    paths.insert(paths.end(), more.begin(), more.end());
    return scan_files(context.program, paths);
  }
  if (!more.empty())
    fail(
        "in a debugger, scan takes the loaded program and no operand. To pick types, use --name "
        "'{}'.",
        more.front());
  context.need_debug_info();
  const Module& main = context.program.module(0);
  return scan_modules(context.program, [&](Module& module) {
    return (&module == &main || context.options.system || !is_system_library(module.image.path)) &&
           module.has_types();
  });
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

void apply_filters(const Options& options, const std::vector<NameQuery>& names,
                   std::vector<ScannedType>& types) {
  const NameQuery part(options.contains);
  const auto is_wanted = [&](const ScannedType& type) {
    const auto has_source = [&](const std::string& pattern) {
      return matches_source(type.place.file, pattern);
    };
    return (names.empty() || matches_name(type, names)) &&
           (options.source.empty() || std::ranges::any_of(options.source, has_source)) &&
           type.size >= options.min_size.value_or(0) &&
           type.size <= options.max_size.value_or(UINT64_MAX) &&
           type.padding.floor_bytes() >= options.min_waste.value_or(0) &&
           (options.contains.empty() || holds(*type.type, part)) &&
           (!options.misaligned || has_misaligned_member(*type.type)) &&
           (!options.false_sharing ||
            has_synchronisers_sharing_line(
                *type.type, options.cache_line.value_or(type.type->target->cache_line)));
  };
  std::erase_if(types, std::not_fn(is_wanted));
}

Answer run_scan(Context& context) {
  const Options& options = context.options;
  std::vector<ScannedType> types = scan_host(context);
  apply_filters(options, name_queries(options.name, context.program), types);
  rank_by_saving(types, context.console);
  if (options.reorderable)
    std::erase_if(types, [](const ScannedType& type) { return type.saving() == 0; });
  const std::vector<std::string> broken = broken_budgets(options, context.program, types);
  const Status status = broken.empty() ? Status::kDone : Status::kFound;
  if (options.json) return {write_scan(types, broken), status};
  if (options.html)
    return {scan_html(types, std::filesystem::path(context.program.paths().front()).filename(),
                      context.show_options()),
            status};
  Page page = context.page();
  if (options.no_padding.empty() && options.budget.empty()) {
    constexpr size_t kTop = 20;
    print_scan(types, options.all ? SIZE_MAX : options.top.value_or(kTop),
               options.system || options.all || !options.name.empty() || !options.source.empty(),
               page);
  } else if (broken.empty()) {
    page.paragraph("Every budget holds.", Ink::kGood);
  }
  for (const std::string& complaint : broken)
    page.paragraph("Over budget: " + complaint, Ink::kAlarm);
  return {page.finish(), status};
}

}  // namespace padlens
