// Gathers all that `show --json` says of an object.
#include "model/holders.h"
#include "support/error.h"
#include "support/limits.h"
#include "value/contents.h"
#include "value/residue.h"
#include "value/unused.h"
#include "value/value_text.h"
#include "verbs/show/show.h"

namespace padlens {
namespace {

MemberNode member_tree(const Object& object, const ShowOptions& options, Progress& progress) {
  ValueText values(object);
  MemberNode root{.name = object.label};
  std::vector<MemberNode*> open;  // The node of each part in the trail.
  size_t count = 0;
  walk_parts({object.type}, [&](Trail trail) {
    const Part& part = trail.back();
    if (++count > limits::kRows)
      fail(
          "{} has more than {} members in all, which is the limit. Use --depth N, or leave out "
          "--all.",
          object.type->name, limits::kRows);
    if (count % 1024 == 0)
      progress.step("Laying out", part.offset.floor_bytes(), object.type->size);
    const size_t depth = trail.size() - 1;
    if (object.content && part.member != nullptr && part.member->role == Role::kVariant) {
      const std::optional<ChoiceState> state = choice_state(trail[depth - 1], *object.content);
      if (state && state->active && state->active->member != part.member) return Selection::none();
    }
    open.resize(depth);
    MemberNode& node = depth == 0 ? root : open.back()->members.emplace_back();
    open.push_back(&node);
    if (depth > 0)
      node.name = part.member != nullptr ? part.member->name : fmt::format("[{}]", part.index);
    if (part.member != nullptr) node.role = part.member->role;
    node.type = part.type;
    node.range = part.range();
    const Description description = values.describe(trail);
    node.value = description.whole_text();
    node.is_pointer = description.is_pointer;
    node.points_to = description.points_to;
    node.flaw = description.flaw;
    node.elements = description.elements;
    if (part.type->is(Kind::kComplex) || (options.depth && depth >= *options.depth))
      return Selection::none();
    return options.all ? Selection() : Selection{.element_count = 1};
  });
  return root;
}

void add_items(ObjectReport& report, const Object& object, const ShowOptions& options,
               Progress& progress) {
  TypeArena arena;
  const std::optional<OuterElements> outer =
      report.tree.flaw != Flaw::kWildSize ? outer_elements(object, arena, progress) : std::nullopt;
  if (!outer) return;
  const Part array{outer->array.type};
  for_each_part(
      array, {.element_count = options.elements_listed(outer->size)}, [&](const Part& element) {
        const uint64_t address = outer->array.address_of(element.offset).value();
        const Object item = object_in_memory(element_label(element, outer->array, outer->has_keys),
                                             *element.type, address, *object.space, progress);
        report.items.emplace_back(address, member_tree(item, options, progress));
      });
  if (!outer->flexible) return;
  MemberNode* last = &report.tree;
  while (!last->members.empty()) last = &last->members.back();
  if (last->type != outer->flexible->type) return;
  last->elements = outer->size;
  if (!is_character_array(*array.type))
    last->value = ValueText(outer->array).of(*array.type, array.range());
}

ObjectReport::Bytes bytes_of(const Object& object) {
  const Type& type = *object.type;
  ObjectReport::Bytes bytes{.of_type = Coverage().masks(type)};
  for (const BitRange hole : runs_of(bytes.of_type.padding, 0, type.target->order))
    bytes.holes.push_back({hole, object.content ? residue_in(hole, object).text : ""});
  if (!object.content) return bytes;
  bytes.content = object.content->slice(0, type.size).copy();
  bytes.unused.resize(type.size);
  for (const BitRange range : unused_ranges({&type}, object))
    set_bits(bytes.unused, 0, range, type.target->order);
  if (object.never_written) bytes.never_written = object.never_written(object);
  return bytes;
}

}  // namespace

ObjectReport make_object_report(const Object& object, const ShowOptions& options,
                                Progress& progress) {
  ObjectReport report{.tree = member_tree(object, options, progress),
                      .has_value = object.content != nullptr,
                      .address = object.address,
                      .marked_byte = object.marked_byte,
                      .notes = object.notes};
  if (object.address && object.space != nullptr)
    report.storage = object.space->verdict_on(*object.address);
  report.sharing = SharingFinder(options.cache_line.value_or(object.type->target->cache_line))
                       .in_type(*object.type);
  add_items(report, object, options, progress);
  if (object.type->size <= limits::kMaskBytes) report.bytes = bytes_of(object);
  Coverage coverage;
  if (object.content)
    report.dirty_padding_bytes = tally_padding(object, report.tree.range, coverage).dirty_bytes;
  if (object.marked_byte) report.at_marked_byte = paths_at_byte(*object.type, *object.marked_byte);
  return report;
}

}  // namespace padlens
