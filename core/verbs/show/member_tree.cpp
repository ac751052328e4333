#include "verbs/show/member_tree.h"

#include "support/error.h"
#include "support/limits.h"
#include "value/unused.h"
#include "value/value_text.h"

namespace padlens {
namespace {

class TreeBuilder {
 public:
  TreeBuilder(const Object& object, const ShowOptions& options, Progress& progress)
      : object_(object), options_(options), progress_(progress), values_(object) {}

  void fill(MemberNode& node, unsigned depth) {
    if (++nodes_ > limits::kRows) {
      fail(
          "{} has more than {} members in all, which is the limit. Use --depth N, or leave out "
          "--all.",
          object_.type->name, limits::kRows);
    }
    if (nodes_ % 1024 == 0)
      progress_.step("Laying out", node.range.first_byte(), object_.type->size);
    node.value = values_.of(*node.type, node.range, path_);
    const Type& type = node.type->bare();
    if (options_.depth && depth >= *options_.depth) return;
    if (type.record) {
      for (const Member& member : type.record->members) {
        const bool is_step = member.is_field() && !member.name.empty();
        add(node,
            {member.name,
             member.type,
             member.role,
             {node.range.offset + member.offset, member.size}},
            is_step ? std::optional<PathStep>(member.name) : std::nullopt, depth);
      }
    } else if (type.kind == Kind::kArray && type.size != 0) {
      const Bits stride = type.element->bits();
      for (uint64_t i = 0; i < (options_.all ? type.count : std::min<uint64_t>(type.count, 1));
           ++i) {
        add(node,
            {fmt::format("[{}]", i),
             type.element,
             Role::kField,
             {node.range.offset + stride * i, stride}},
            i, depth);
      }
    }
  }

 private:
  void add(MemberNode& parent, MemberNode child, std::optional<PathStep> step, unsigned depth) {
    if (step) path_.push_back(*step);
    fill(child, depth + 1);
    if (step) path_.pop_back();
    parent.members.push_back(std::move(child));
  }

  const Object& object_;
  const ShowOptions& options_;
  Progress& progress_;
  ValueText values_;
  std::vector<PathStep> path_;
  size_t nodes_ = 0;
};

}  // namespace

MemberNode member_tree(const Object& object, const ShowOptions& options, Progress& progress) {
  MemberNode root{.name = object.label, .type = object.type, .range = {{}, object.type->bits()}};
  TreeBuilder(object, options, progress).fill(root, 0);
  return root;
}

ObjectMasks masks_of(const Object& object) {
  const Type& type = *object.type;
  auto [padding, unknown] = Coverage().masks(type);
  ObjectMasks masks{std::move(padding), std::move(unknown)};
  if (!object.content) return masks;
  masks.unused.resize(type.size);
  for (const BitRange range : unused_ranges({&type, {}}, object))
    set_bits(masks.unused, 0, range, type.target->order);
  const Slice all = object.content->slice(0, type.size);
  masks.bytes.assign(all.bytes.begin(), all.bytes.end());
  masks.unavailable.assign(all.missing.begin(), all.missing.end());
  return masks;
}

}  // namespace padlens
