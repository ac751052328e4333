#include "value/graph/inference.h"

#include <ranges>

namespace padlens {
namespace {

constexpr size_t kSampleSize = 24;
constexpr unsigned kMostGenerations = 3;
// A group is judged anew once it has grown this many times over.
constexpr uint64_t kGrowth = 4;

bool has_tags(const Shape* inner) { return inner != nullptr && !inner->tags.empty(); }

}  // namespace

Inference::Family& Inference::family_for(FamilyKey key) {
  Family*& family = families_by_key_[key];
  if (family == nullptr) family = &families_.emplace_back();
  return *family;
}

Inference::Group& Inference::group_for(const Lead& lead, const Shape* inner, uint64_t tag,
                                       const HeapBlock& block) {
  const uint64_t offset = lead.pointer - block.range.begin;
  const auto [entry, is_new] =
      groups_by_key_.try_emplace({lead.site, inner, tag, offset, block.size()});
  if (!is_new) return *entry->second;
  // A header's own tags say what it is, whoever points to it.
  Family& family = family_for({has_tags(inner) ? static_cast<const void*>(inner) : lead.site, tag});
  return *(entry->second = &groups_.emplace_back(
               Group{.site = lead.site, .family = &family, .inner = inner, .offset = offset}));
}

void Inference::enqueue(Group& group) {
  if (!std::exchange(group.is_queued, true)) next_round_.push_back(&group);
}

void Inference::add_to(Group& group, uint32_t block, uint64_t owner) {
  group.waiting.push_back(block);
  if (group.inner != nullptr || group.site->kind == Slot::Kind::kUnion ||
      group.site->hint != nullptr)
    group.owners.push_back(owner);
  ++group.count;
  ++group.family->count;
  enqueue(group);
}

void Inference::add_untyped(const Lead& lead, const HeapBlock& block) {
  const Site& site = *lead.site;
  const uint64_t tag = site.slot != nullptr ? read_tags(site.slot->tags, lead.owner, memory) : 0;
  const Route& known = claims.route_of(block.number);
  if (known.shape == nullptr || (site.hint != nullptr && known.shape->is_plain())) {
    // What is pointed to far inside is a buffer or a pool, and would be a group of one.
    constexpr uint64_t kDeepestMember = 1024;
    if (site.is_foreign || lead.pointer - block.range.begin > kDeepestMember)
      return claims.hold(block, site.origin);
    add_to(group_for(lead, nullptr, tag, block), block.number, lead.owner);
  } else if (known.form == Form::kObject && lead.pointer == block.range.begin + known.offset) {
    learn(family_for({&site, tag}), *known.shape);
  }
}

void Inference::add_inner(const Lead& lead, const Shape& inner, const HeapBlock& block) {
  add_to(group_for(lead, &inner, read_tags(inner.tags, lead.pointer, memory), block), block.number,
         lead.owner);
}

// A new type in a family is a reason to try its unsolved groups again.
void Inference::learn(Family& family, const Shape& type) {
  constexpr size_t kMostTypes = 8;
  if (family.known_types.size() == kMostTypes || std::ranges::contains(family.known_types, &type))
    return;
  family.known_types.push_back(&type);
  for (Group* group : std::exchange(family.unsolved, {})) {
    group->count_when_judged = 0;
    enqueue(*group);
  }
}

// Whether nothing better has been learnt of the block since it joined the group.
bool Inference::is_open(const Group& group, const HeapBlock& block) {
  const Route& known = claims.route_of(block.number);
  if (known.shape == nullptr || (group.site->hint != nullptr && known.shape->is_plain()))
    return true;
  if (known.form != Form::kObject) return false;
  if (known.shape == group.inner) return known.offset == group.offset;
  if (known.offset <= group.offset) learn(*group.family, *known.shape);
  return false;
}

void Inference::judge(Group& group) {
  std::vector<uint32_t> open;
  for (const std::vector<uint32_t>* list : {&group.unsolved, &group.waiting}) {
    for (const uint32_t number : *list) {
      if (is_open(group, blocks.block(number))) open.push_back(number);
    }
  }
  if (open.empty()) return;
  std::vector<HeapBlock> sample;
  const size_t size = std::min(open.size(), kSampleSize);
  sample.reserve(size);
  for (size_t i = 0; i < size; ++i) sample.push_back(blocks.block(open[i * open.size() / size]));
  group.count_when_judged = group.count;
  const Verdict verdict =
      jury_.judge({.sample = sample,
                   .offset = group.offset,
                   .site = *group.site,
                   .inner = group.inner,
                   .relatives = group.family->known_types,
                   .has_usual_size = group.count * 5 >= group.family->count * 4});
  if (verdict.is_sure || !group.verdict.is_sure) group.verdict = verdict;
  if (!group.verdict.is_sure) {
    if (!std::ranges::contains(group.family->unsolved, &group))
      group.family->unsolved.push_back(&group);
    return;
  }
  if (group.verdict.form == Form::kObject) learn(*group.family, *group.verdict.shape);
  group.waiting.append_range(std::exchange(group.unsolved, {}));
}

// Returns false if the block does not bear the verdict out.
bool Inference::apply(const Group& group, const Lead& lead, const HeapBlock& block,
                      PointerFollower& pointers) {
  const Verdict& verdict = group.verdict;
  Origin origin = group.site->origin;
  origin.evidence = Evidence::kInferred;
  if (verdict.form == Form::kText) {
    const uint64_t length = fit.text_length({lead.pointer, block.range.end});
    const bool is_text = length != 0 || std::ranges::contains(memory.bytes(lead.pointer, 1), 0);
    if (is_text)
      claims.claim(block, claims.route(verdict.shape, Form::kText, 0, origin),
                   std::min(group.offset + length + 1, block.size()));
    return is_text;
  }
  const Shape& shape = *verdict.shape;
  if (!has_tags(group.inner) && !fit.is_plausible(shape, block.range.begin + verdict.offset, block))
    return false;
  if (verdict.form == Form::kArray) return pointers.claim_array(lead, shape, block, origin);
  pointers.claim_object(block, shape, verdict.offset, origin);
  // It may be only the header of something larger.
  if (group.inner == nullptr && pointers.has_room_for_outer(shape, verdict.offset, block))
    add_inner({block.range.begin + verdict.offset, lead.site, lead.owner}, shape, block);
  return true;
}

bool Inference::judge_next(PointerFollower& pointers) {
  if (this_round_.empty()) {
    // Those that a typed pointer leads into are the surest, and then the largest.
    this_round_.swap(next_round_);
    std::ranges::stable_sort(this_round_, {}, [](const Group* group) {
      return std::pair(group->inner != nullptr, group->waiting.size());
    });
  }
  if (this_round_.empty()) return false;
  Group& group = *this_round_.back();
  this_round_.pop_back();
  group.is_queued = false;
  if (group.count >= kGrowth * group.count_when_judged) judge(group);
  const std::vector<uint32_t> waiting = std::exchange(group.waiting, {});
  const std::vector<uint64_t> owners = std::exchange(group.owners, {});
  constexpr size_t kAhead = 8;
  for (size_t i = 0; i < waiting.size(); ++i) {
    claims.tick();
    if (i + kAhead < waiting.size()) memory.prefetch(blocks.range_of(waiting[i + kAhead]).begin);
    const HeapBlock block = blocks.block(waiting[i]);
    const Lead lead{block.range.begin + group.offset, group.site,
                    i < owners.size() ? owners[i] : 0};
    if (!is_open(group, block) || (group.verdict.is_sure && apply(group, lead, block, pointers)))
      continue;
    if (group.verdict.is_sure && group.generation + 1 < kMostGenerations) {
      if (group.rest == nullptr) {
        group.rest = &groups_.emplace_back(
            Group{group.site, group.family, group.inner, group.offset, group.generation + 1});
      }
      add_to(*group.rest, block.number, lead.owner);
      continue;
    }
    group.unsolved.push_back(block.number);
    if (group.inner != nullptr) {
      pointers.settle_as_declared(lead, *group.inner, block);
    } else {
      claims.hold(block, group.site->origin);
    }
  }
  return true;
}

std::vector<NearMiss> Inference::near_misses() {
  std::map<std::pair<uint32_t, uint32_t>, NearMiss> misses;
  std::vector<bool> is_counted(groups_.empty() ? 0 : blocks.number_count());
  for (const Group& group : groups_) {
    const Verdict& verdict = group.verdict;
    if (group.inner != nullptr || !group.site->can_take_hint || group.site->hint != nullptr)
      continue;
    const bool has_guess =
        !verdict.is_sure && verdict.form == Form::kObject && verdict.offset == group.offset;
    const uint32_t holder = group.site->origin.holder;
    NearMiss& miss = misses[{holder, has_guess ? verdict.shape->number + 1 : 0}];
    miss = {holder, has_guess ? verdict.shape->type : nullptr, miss.bytes};
    for (const uint32_t block : group.unsolved) {
      if (claims.route_of(block).shape != nullptr || is_counted[block]) continue;
      is_counted[block] = true;
      miss.bytes += blocks.range_of(block).size();
    }
  }
  return misses | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace padlens
