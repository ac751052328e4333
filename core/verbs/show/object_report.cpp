// Gathers all that `show --json` says of an object.
#include "model/holders.h"
#include "support/error.h"
#include "support/limits.h"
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
    open.resize(depth);
    MemberNode& node = depth == 0 ? root : open.back()->members.emplace_back();
    open.push_back(&node);
    if (depth > 0)
      node.name = part.member != nullptr ? part.member->name : fmt::format("[{}]", part.index);
    if (part.member != nullptr) node.role = part.member->role;
    node.type = part.type;
    node.range = part.range();
    node.value = values.of(trail);
    if (part.type->is(Kind::kComplex) || (options.depth && depth >= *options.depth))
      return Selection::none();
    return options.all ? Selection() : Selection{.element_count = 1};
  });
  return root;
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
  if (object.type->size <= limits::kMaskBytes) report.bytes = bytes_of(object);
  Coverage coverage;
  if (object.content)
    report.dirty_padding_bytes = tally_padding(object, report.tree.range, coverage).dirty_bytes;
  if (object.marked_byte) report.at_marked_byte = paths_at_byte(*object.type, *object.marked_byte);
  return report;
}

}  // namespace padlens
