#include "verbs/show/table.h"

#include <fmt/format.h>

#include "abi/smallest_order.h"
#include "model/holders.h"
#include "support/error.h"
#include "support/limits.h"
#include "value/unused.h"
#include "value/value_text.h"
#include "verbs/show/placement.h"
#include "verbs/show/rows.h"

namespace padlens {
namespace {

// Without --all or --depth, a table stays about this short.
constexpr size_t kComfortableRows = 300;

void build_rows(Table& table, ShowOptions options, Progress& progress) {
  if (!options.all && !options.depth) {
    if (fill_rows(table, options, kComfortableRows, progress)) return;
    constexpr unsigned kDeepest = 8;
    for (options.depth = kDeepest; *options.depth > 1; --*options.depth) {
      if (fill_rows(table, options, kComfortableRows, progress)) break;
    }
    if (table.object.type->nesting > 2) {
      table.notes.push_back(
          fmt::format("Folded below depth {}: --depth N or --all shows more.", *options.depth));
    }
  }
  if (!fill_rows(table, options, limits::kRows, progress)) {
    fail(
        "the table would have more than {} rows, which is the limit. Use --depth N, leave out "
        "--all, or name a part.",
        limits::kRows);
  }
}

void count_unused(Table& table) {
  const Object& object = table.object;
  if (object.type->size > 16 * Content::kWindow) return;
  for (const BitRange range : unused_ranges({object.type, {}}, object)) {
    const ByteView bytes = object.content->slice(range).bytes;
    table.unused_bytes += bytes.size();
    table.dirty_unused_bytes += bytes.size() - std::ranges::count(bytes, 0);
  }
}

void mark_rows(Table& table) {
  const Object& object = table.object;
  const Mask unwritten = object.never_written && object.type->size <= limits::kMaskBytes
                             ? object.never_written(object)
                             : Mask();
  for (Row& row : table.rows) {
    if (row.kind == Row::Kind::kGroup) continue;
    row.is_marked =
        object.marked_byte && row.range.overlaps(BitRange::of_bytes(*object.marked_byte, 1));
    Bits count;
    for (uint64_t byte = row.range.first_byte();
         !unwritten.empty() && byte < row.range.end().ceil_bytes(); ++byte) {
      count += Bits(std::popcount<uint8_t>(
          unwritten[byte] & bits_in_byte(row.range, byte, object.type->target->order)));
    }
    if (!count.is_zero())
      row.alarms = {count == row.range.size ? "never written"
                                            : amount_text(count) + " never written"};
  }
}

}  // namespace

Table make_table(const Object& object, const ShowOptions& options, Progress& progress) {
  const Type& type = *object.type;
  Table table{.object = object, .line_size = options.line_size(type), .notes = object.notes};
  build_rows(table, options, progress);
  mark_rows(table);
  flag_placement(table);
  if (object.address && object.space != nullptr)
    table.place = name_of(object.space->place_of(*object.address));
  if (is_library_internal(type))
    table.summary = ValueText(object).of(type, {{}, type.bits()}).value_or("");
  Coverage coverage;
  table.padding = tally_padding(object, {{}, type.bits()}, coverage);
  count_unused(table);
  if (const std::optional<uint64_t> best = best_size(type.innermost());
      best && *best < type.innermost().size)
    table.best_size = best;
  return table;
}

}  // namespace padlens
