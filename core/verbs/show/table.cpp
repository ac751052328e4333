// Makes the table of an object: its rows, what is marked on them, and the totals below.
#include "abi/smallest_order.h"
#include "support/error.h"
#include "support/limits.h"
#include "value/residue.h"
#include "value/unused.h"
#include "value/value_text.h"
#include "verbs/show/placement.h"
#include "verbs/show/rows.h"

namespace padlens {
namespace {

// Without --all or --depth, a table stays about this short.
constexpr size_t kComfortableRows = 300;

void build_rows(Table& table, const Object& object, ShowOptions options, Progress& progress) {
  if (!options.all && !options.depth) {
    if (fill_rows(table, object, options, kComfortableRows, progress)) return;
    constexpr unsigned kDeepest = 8;
    for (options.depth = kDeepest; *options.depth > 1; --*options.depth) {
      if (fill_rows(table, object, options, kComfortableRows, progress)) break;
    }
    if (object.type->nesting > 2) table.folded_depth = options.depth;
  }
  if (!fill_rows(table, object, options, limits::kRows, progress)) {
    fail(
        "the table would have more than {} rows, which is the limit. Use --depth N, leave out "
        "--all, or name a part.",
        limits::kRows);
  }
}

void count_unused(Table& table, const Object& object) {
  if (object.type->size > 16 * Content::kWindow) return;
  for (const BitRange range : unused_ranges({object.type, {}}, object)) {
    const ByteView bytes = object.content->slice(range).bytes;
    table.unused_bytes += bytes.size();
    table.dirty_unused_bytes += bytes.size() - std::ranges::count(bytes, 0);
  }
}

void mark_rows(Table& table, const Object& object) {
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
    if (!count.is_zero()) row.alarms = {{.kind = Alarm::Kind::kNeverWritten, .amount = count}};
  }
}

}  // namespace

Table make_table(const Object& object, const ShowOptions& options, Progress& progress) {
  const Type& type = *object.type;
  Table table{.label = object.label,
              .type = &type,
              .address = object.address,
              .marked_byte = object.marked_byte,
              .line_size = options.cache_line.value_or(type.target->cache_line),
              .has_flexible_array = flexible_start(type) < type.bits(),
              .notes = object.notes};
  if (object.content)
    table.first_bytes = object.content->slice(0, std::min(type.size, Table::kFirstBytes)).copy();
  build_rows(table, object, options, progress);
  mark_rows(table, object);
  flag_placement(table);
  if (object.address && object.space != nullptr)
    table.place = name_of(object.space->place_of(*object.address));
  if (is_library_internal(type))
    table.summary = ValueText(object).of(type, {{}, type.bits()}).value_or("");
  Coverage coverage;
  table.padding = tally_padding(object, {{}, type.bits()}, coverage);
  count_unused(table, object);
  if (const std::optional<uint64_t> best = best_size(type.innermost());
      best && *best < type.innermost().size)
    table.best_size = best;
  return table;
}

}  // namespace padlens
