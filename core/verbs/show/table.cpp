// Makes the table of an object: its rows, what is marked on them, and the totals below.
#include "abi/smallest_order.h"
#include "support/error.h"
#include "support/limits.h"
#include "value/contents.h"
#include "value/residue.h"
#include "value/unused.h"
#include "value/value_text.h"
#include "verbs/show/placement.h"
#include "verbs/show/rows.h"

namespace padlens {
namespace {

// Without --all or --depth, a table stays about this short.
constexpr size_t kComfortableRows = 300;
constexpr size_t kMostDrawnRows = 50'000;

void build_rows(Table& table, const Object& object, ShowOptions options, Progress& progress) {
  const size_t most_rows = options.lists_every_hole ? kMostDrawnRows : kComfortableRows;
  if (!options.all && !options.depth) {
    if (fill_rows(table, object, options, most_rows, progress)) return;
    constexpr unsigned kDeepest = 8;
    for (options.depth = kDeepest; *options.depth > 1; --*options.depth) {
      if (fill_rows(table, object, options, most_rows, progress)) break;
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
  // Each string among the elements of a container would have to be read.
  if (object.type->size > (table.elements_of ? Content::kWindow / 4 : 16 * Content::kWindow))
    return;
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
      count +=
          Bits(std::popcount<uint8_t>(unwritten[byte] & bits_in_byte(row.range, byte, row.order)));
    }
    if (!count.is_zero()) row.alarms = {{.kind = Alarm::Kind::kNeverWritten, .amount = count}};
  }
}

void fill_table(Table& table, const Object& object, const ShowOptions& options,
                Progress& progress) {
  const Type& type = *object.type;
  table.label = object.label;
  table.type = &type;
  table.address = object.address;
  table.marked_byte = object.marked_byte;
  table.line_size = options.cache_line.value_or(type.target->cache_line);
  table.has_flexible_array = flexible_start(type) < type.bits();
  table.notes = object.notes;
  if (object.content)
    table.first_bytes = object.content->slice(0, std::min(type.size, Table::kFirstBytes)).copy();
  if (object.address && object.space != nullptr)
    table.place = object.space->verdict_on(*object.address);
  build_rows(table, object, options, progress);
  mark_rows(table, object);
  if (!object.pieces) flag_placement(table);
  Coverage coverage;
  table.padding = tally_padding(object, {{}, type.bits()}, coverage);
  count_unused(table, object);
  if (const std::optional<uint64_t> best = best_size(type.innermost());
      best && *best < type.innermost().size)
    table.best_size = best;
}

void add_spare_capacity(Table& table, const Object& spare) {
  const uint64_t size = spare.type->size;
  const ElementCount& elements = table.elements_of->size;
  Row row{.kind = Row::Kind::kUnused,
          .remark = Row::Remark::kSpareCapacity,
          .range = {table.type->bits(), spare.type->bits()},
          .value = "",
          .element_count = elements.capacity - elements.count};
  const Slice start = spare.content->slice(0, std::min<uint64_t>(size, Row::kPreviewBytes));
  row.take_preview(start.bytes, start.missing);
  // malloc's own links are nearly always there, so only text deserves a look.
  if (Residue residue = residue_in({{}, spare.type->bits()}, spare);
      residue.kind == Residue::Kind::kText)
    row.alarms.push_back({.kind = Alarm::Kind::kResidue, .subject = std::move(residue.text)});
  table.rows.push_back(std::move(row));
  table.unused_bytes += size;
  for (uint64_t first = 0; first < size; first += Content::kWindow) {
    const ByteView bytes =
        spare.content->slice(first, std::min(size - first, Content::kWindow)).bytes;
    table.dirty_unused_bytes += bytes.size() - std::ranges::count(bytes, 0);
  }
}

void add_elements_table(Table& table, const Object& object, ShowOptions options,
                        Progress& progress) {
  table.arena = std::make_unique<TypeArena>();
  const std::optional<OuterElements> outer = outer_elements(object, *table.arena, progress);
  if (!outer) return;
  table.elements = std::make_unique<Table>();
  table.elements->elements_of = {.size = outer->size,
                                 .flexible = outer->flexible,
                                 .lie_apart = outer->array.pieces != nullptr,
                                 .has_keys = outer->has_keys,
                                 .most_listed = options.elements_listed(outer->size)};
  // With more elements asked for, the table is as long as it takes.
  if (options.top && !options.depth) options.depth = limits::kTypeNesting;
  fill_table(*table.elements, outer->array, options, progress);
  if (outer->spare) add_spare_capacity(*table.elements, *outer->spare);
}

}  // namespace

Table make_table(const Object& object, const ShowOptions& options, Progress& progress) {
  Table table;
  Description whole;
  if (const Part part{object.type};
      is_library_internal(*object.type) || object.type->has_variants())
    whole = ValueText(object).describe({&part, 1});
  const bool is_known = !object.type->has_variants() && whole.text && !whole.text->empty() &&
                        !whole.is_unrecognised && library_kind(*object.type) != LibraryKind::kOther;
  table.shows_insides = !is_known || options.all || options.is_for_drawing || object.marked_byte;
  if (table.shows_insides) {
    table.summary = whole.whole_text().value_or("");
    table.flaw = whole.flaw;
  }
  fill_table(table, object, options, progress);
  if (!options.is_for_drawing && whole.flaw != Flaw::kWildSize)
    add_elements_table(table, object, options, progress);
  return table;
}

}  // namespace padlens
