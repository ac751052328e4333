#include "verbs/reorder/reorder.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "model/holders.h"
#include "support/error.h"
#include "value/false_sharing.h"
#include "value/stdlib/short_names.h"
#include "verbs/operands.h"
#include "verbs/reorder/patch.h"
#include "verbs/reorder/source.h"

namespace padlens {
namespace {

constexpr RepeatedOption kPin{
    {.name = "--pin", .value = "MEMBER", .help = "Keep this member at its place in the order"}};
constexpr Flag kFreeFirst{
    {.name = "--free-first", .help = "Let a C record's first record member move"}};
constexpr Flag kExplicit{{.name = "--explicit", .help = "Keep the order and name each hole"}};

constexpr Flag kPatch{
    {.name = "--patch", .help = "Print a diff that makes the moves in the source"}};

uint64_t lines_for(uint64_t size, uint32_t line_size) {
  return round_up(size, line_size) / line_size;
}

std::string shell_word(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](char letter) {
    return (is_identifier_char(letter) && letter != '$') ||
           std::string_view("/.,:=+-").contains(letter);
  });
  return is_plain ? text : "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

// The option that names the nearest folder with a database of compile commands, if there is one.
std::string database_option(const std::string& program_path) {
  std::error_code ignored;
  for (std::filesystem::path folder = std::filesystem::absolute(program_path);
       folder.has_relative_path();) {
    folder = folder.parent_path();
    if (std::filesystem::exists(folder / "compile_commands.json", ignored))
      return " -p " + shell_word(path_from_here(folder));
  }
  return "";
}

// The constructors of a class in a header are most likely in the source file of the same name.
std::string likeliest_unit(const Type& type) {
  std::filesystem::path beside = place_of(type).file;
  for (std::error_code ignored; const char* extension : {".cc", ".cpp", ".cxx"}) {
    if (type.record->is_cxx() &&
        std::filesystem::exists(beside.replace_extension(extension), ignored))
      return beside;
  }
  return type.record->details ? type.record->details->unit() : place_of(type).file;
}

// Members that a hole or a buffer kept apart may become neighbours.
void warn_of_new_sharing(Reordering& order) {
  SharingFinder finder(order.type.target->cache_line);
  TypeArena arena;
  const FalseSharing before = finder.in_type(order.type);
  for (const SharedLine& line : finder.in_type(type_after(order, arena)).lines) {
    const auto was_shared = [&](const SharedLine& old) {
      return old.kind != SharedLine::Kind::kReadMostly &&
             std::minmax(old.first.path, old.second.path) ==
                 std::minmax(line.first.path, line.second.path);
    };
    if (line.kind == SharedLine::Kind::kWriters && std::ranges::none_of(before.lines, was_shared))
      order.cautions.insert(order.cautions.begin(),
                            fmt::format("It lets {} and {} share a cache line. If different "
                                        "threads write them, keep one in place with --pin.",
                                        line.first.path, line.second.path));
  }
}

// The tool takes a record by its tag, and each field by its name.
std::string rewrite_command(const Reordering& reordering, const std::string& program_path) {
  const Type& type = reordering.type.bare();
  std::vector<std::string> names;
  for (const Member& member : reordering.members) {
    if (member.is_field()) names.push_back(member.name);
  }
  if (reordering.size == type.size || !type.record->is_c_family() || type.is_anonymous ||
      type.name.contains('<') || std::ranges::contains(names, ""))
    return "";
  const std::string unit = likeliest_unit(type);
  return fmt::format("clang-reorder-fields -i{} {} {} {}", database_option(program_path),
                     shell_word("--record-name=" + short_type_name(type.name, Scopes::kAsInSource)),
                     shell_word(fmt::format("--fields-order={}", fmt::join(names, ","))),
                     unit.empty() ? "FILE" : shell_word(path_from_here(unit)));
}

Reordering order_for(Context& context, const Type& record) {
  return safe_order(record,
                    {.pinned = context.options[kPin], .free_first = context.options[kFreeFirst]},
                    [&]() -> const CommonPrefixes& { return context.common_prefixes(); });
}

ReorderReport analyse(Context& context, const Type& record) {
  const uint32_t line_size = context.line_size(record);
  if (context.options[kExplicit]) {
    const uint64_t lines = lines_for(record.size, line_size);
    return {.reordering = unmoved(record),
            .source = explicit_source(record, context.program),
            .names_holes = true,
            .lines_before = lines,
            .lines_after = lines};
  }
  return report_on_order(order_for(context, record), line_size, context.program);
}

// Standard output has only the diff. It is an error if the diff is empty for want of certainty.
Answer make_patch(Context& context) {
  if (context.options[kExplicit])
    fail("--patch moves declarations and --explicit adds some, so they exclude each other.");
  const std::vector<const Type*> records = records_of_operands(context);
  context.release_process();
  PatchReport report;
  Patch patch(context.program.image(0).path);
  std::set<const Type*> seen;
  for (const Type* record : records) {
    if (!seen.insert(&record->bare()).second ||
        (records.size() > 1 && (!best_size(*record) || is_system_path(place_of(*record).file))))
      continue;
    const Reordering wanted = order_for(context, with_what_if(context, *record));
    std::optional<Reordering> made;
    std::string why_declined;
    try {
      if (wanted.size < wanted.type.size) made.emplace(patch.add(wanted, *record));
    } catch (const Error& error) {
      why_declined = error.what();
    }
    report.outcomes.push_back(
        {report_on_order(made.value_or(wanted), context.line_size(*record), context.program),
         why_declined});
  }
  report.diff = patch.diff();
  const bool has_declined = std::ranges::any_of(
      report.outcomes,
      [](const PatchReport::Outcome& outcome) { return !outcome.why_declined.empty(); });
  const Status status = !has_declined         ? Status::kDone
                        : report.diff.empty() ? Status::kError
                                              : Status::kFound;
  if (context.options[option::kJson]) return {json_text(json_of(report)), status};
  for (const auto& [order, why_declined] : report.outcomes) {
    const Type& type = order.reordering.type;
    if (!why_declined.empty()) {
      context.warn(fmt::format("{} is not patched: {}", type.name, why_declined));
    } else if (order.reordering.size < type.size) {
      context.notes.push_back(fmt::format("{}: {} -> {} bytes. {}", type.name, type.size,
                                          order.reordering.size,
                                          fmt::join(order.reordering.cautions, " ")));
      if (!order.rewrite_command.empty())
        context.notes.push_back("In place of the patch, this moves them in initialisers too: " +
                                order.rewrite_command);
    } else if (records.size() == 1) {
      context.notes.push_back(fmt::format("{} stays at {}, so the patch is empty.", type.name,
                                          counted(type.size, "byte")));
    }
  }
  return {report.diff, status};
}

Answer run(Context& context) {
  if (context.options[kPatch]) return make_patch(context);
  return answer_for_each_record(
      context, [&](const Type& record) { return analyse(context, with_what_if(context, record)); });
}

}  // namespace

std::vector<Move> moves_of(const Reordering& reordering) {
  std::vector<Move> moves;
  std::optional<std::string> previous;
  for (size_t i = 0; const Member& member : reordering.members) {
    if (reordering.moved[i++]) moves.push_back({label_of(member), previous});
    if (member.is_field()) previous = label_of(member);
  }
  return moves;
}

Reordering safe_order(const Type& record, ReorderOptions options,
                      const std::function<const CommonPrefixes&()>& common_prefixes) {
  Reordering free_order = reorder(record, options);
  if (free_order.size < record.size) options.common_prefix = common_prefixes().of(record);
  Reordering order =
      options.common_prefix != nullptr ? reorder(record, options) : std::move(free_order);
  if (order.size < record.size) warn_of_new_sharing(order);
  return order;
}

ReorderReport report_on_order(Reordering reordering, uint32_t line_size, Program& program) {
  ReorderReport report{.reordering = std::move(reordering)};
  report.moves = moves_of(report.reordering);
  report.source = reordered_source(report.reordering, program);
  report.rewrite_command = rewrite_command(report.reordering, program.image(0).path);
  report.lines_before = lines_for(report.reordering.type.size, line_size);
  report.lines_after = lines_for(report.reordering.size, line_size);
  return report;
}

Verb reorder_verb() {
  return {.name = "reorder",
          .summary = "The smallest safe member order, as moves, source or a patch",
          .operands = "EXPR | TYPE",
          .shell_operands = "PROGRAM TYPE...",
          .options = {option::kAbi, option::kPack, option::kCacheLine, option::kCall, option::kPick,
                      option::kTypesFrom, kPin, kFreeFirst, kExplicit, kPatch},
          .run = run};
}

}  // namespace padlens
