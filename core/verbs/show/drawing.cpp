// Gathers what the web page draws of a type or a value. Both of its pictures come from tables, so
// they have the same names and show the same holes as `show`.
#include "verbs/context.h"
#include "verbs/reorder/reorder.h"
#include "verbs/show/show.h"

namespace padlens {
namespace {

ShowOptions drawing_options(Context& context) {
  return {.all = false,
          .cache_line = context.options[option::kCacheLine],
          .is_for_drawing = true,
          .lists_every_hole = true};
}

}  // namespace

DrawnType draw_table(Context& context, const Table& table, bool links_records) {
  const Type& type = *table.type;
  DrawnType drawn{
      .name = table.label.empty() ? type.name : fmt::format("{}: {}", table.label, type.name),
      .type = &type,
      .line_size = table.line_size,
      .start_in_line = table.address.value_or(0) % table.line_size,
      .present = drawing_of(table, links_records),
      .notes = table.notes,
      .first_bytes = table.first_bytes ? &*table.first_bytes : nullptr};
  for (const std::string& reason : table.why_unknown)
    drawn.notes.push_back(fmt::format("Unknown: {}.", reason));
  if (!table.sharing.lines.empty()) drawn.notes.push_back(sharing_text(table.sharing));
  if (table.folded_depth)
    drawn.notes.emplace_back(
        "It has too many members to list those of its inner records. Their own pages have them.");
  if (!table.best_size || type.as_record() == nullptr) return drawn;
  const Reordering order =
      safe_order(type, {}, [&]() -> const CommonPrefixes& { return context.common_prefixes(); });
  if (order.size == type.size) return drawn;
  drawn.notes.push_back(fmt::format("It takes {} if you {}.", counted(order.size, "byte"),
                                    moves_text(moves_of(order))));
  drawn.reordered = drawing_of(make_table({.type = &type_after(order, context.arena)},
                                          drawing_options(context), context.console),
                               links_records);
  for (DrawnRow& row : drawn.reordered->rows) {
    for (size_t i = 0; row.depth == 0 && row.type != nullptr && i < order.members.size(); ++i)
      row.is_moved |= order.moved[i] && order.members[i].type == row.type &&
                      order.members[i].offset == row.range.offset;
  }
  return drawn;
}

DrawnType draw_type(Context& context, const Type& type) {
  return draw_table(context, make_table({.type = &type}, drawing_options(context), context.console),
                    true);
}

}  // namespace padlens
