#include "value/graph/jury.h"

namespace padlens {
namespace {

// In the points of fit.cpp.
constexpr float kDeclared = 6;
constexpr float kRelative = 6;
constexpr float kSameTags = 12;
constexpr float kResemblance = 5;
constexpr float kKnownHeader = 3;
constexpr float kPlainText = 2;
constexpr float kUnexplainedBytes = -3;
constexpr float kConvincing = 5;
constexpr float kClearLead = 1.5;
// A candidate below this is out, and no one block costs a candidate more.
constexpr float kRefuted = -2;
constexpr float kWorstBlock = -8;

constexpr size_t kFinalists = 12;

bool is_unrefuted(const Score& score) {
  return score.total > kRefuted && score.against + score.total > kRefuted;
}

}  // namespace

// Where a pointer in the first block leads to later bytes of that block, as to text after a header.
std::optional<uint64_t> Jury::offset_of_own_data(const Case& trial) {
  constexpr uint64_t kLongestHeader = 256;
  const AddressRange range = trial.sample.front().range;
  const uint64_t word = memory.word_size();
  for (uint64_t at = range.begin; at + word <= std::min(range.end, range.begin + kLongestHeader);
       at += word) {
    const uint64_t pointer = memory.word(at);
    if (pointer >= at + word && pointer < range.end) return pointer - range.begin;
  }
  return std::nullopt;
}

void Jury::add_object(const Case& trial, const Shape& shape, uint64_t offset, float prior) {
  const HeapBlock& block = trial.sample.front();
  const uint64_t end = offset + shape.size();
  if (end > block.size() || offset % std::min<uint64_t>(shape.type->align, 8) != 0 ||
      trial.offset >= std::max(end, shape.tail != nullptr ? block.size() : 0))
    return;
  const bool fills_block = block.allocator->may_give(end, block.size());
  // In a pool, the first object also points to its neighbours.
  const bool leads_to_rest = own_data_ >= end && !is_far_larger(block, shape);
  if (!fills_block && shape.tail == nullptr && !leads_to_rest) {
    if (prior == 0 || (is_far_larger(block, shape) && prior < kSameTags)) return;
    prior += kUnexplainedBytes;
  }
  if (!leads_to_rest && !block.allocator->rounds_to(end, block.size()))
    prior +=
        shape.tail != nullptr && trial.inner != nullptr ? kUnexplainedBytes / 2 : kUnexplainedBytes;
  const auto known = std::ranges::find_if(candidates_, [&](const Candidate& other) {
    return other.shape == &shape && other.offset == offset && other.form == Form::kObject;
  });
  if (known != candidates_.end()) {
    known->prior = std::max(known->prior, prior);
  } else {
    candidates_.push_back(
        {{.shape = &shape, .form = Form::kObject, .offset = offset}, prior, !fills_block});
  }
}

void Jury::add_declared(const Case& trial, const Shape& shape, float prior) {
  if (says_nothing(shape) || shape.type->is_function) return;
  const HeapBlock& block = trial.sample.front();
  const bool may_be_array =
      trial.offset == 0 && shape.tail == nullptr &&
      (block.size() >= 2 * shape.size() || !shape.is_record) &&
      !(shape.is_record && block.allocator->rounds_to(shape.size(), block.size()));
  if (may_be_array && (&shape == trial.site.hint || !shape.is_plain()))
    candidates_.push_back({{.shape = &shape, .form = Form::kArray}, prior + kUnexplainedBytes / 2});
  if (!shape.is_record) return;
  add_object(trial, shape, trial.offset, prior);
  // The pointer may have flags in its lowest bits.
  if (trial.offset < std::min<uint64_t>(shape.type->align, 8)) add_object(trial, shape, 0, prior);
  if (&shape == trial.site.hint) return;
  for (const RecordIndex::Outer& outer : records.around(shape)) {
    if (outer.offset == 0 && (outer.type->size >= block.allocator->smallest_request(block.size()) ||
                              shapes.of(*outer.type).tail != nullptr))
      add_object(trial, shapes.of(*outer.type), trial.offset, prior);
  }
}

void Jury::add_by_size(const Case& trial, uint64_t offset) {
  const HeapBlock& block = trial.sample.front();
  const auto add_all = [&](std::span<const Type* const> types) {
    for (const Type* type : types) add_object(trial, shapes.of(*type), offset, 0);
  };
  const auto less = [](uint64_t size, uint64_t amount) { return size - std::min(size, amount); };
  add_all(records.of_size(less(block.allocator->least_possible_request(block.size()), offset),
                          block.size() - offset));
  add_all(records.with_tails());
  // The data may have a short header of its own.
  if (own_data_ > offset)
    add_all(records.of_size(less(*own_data_, offset + 16), *own_data_ - offset));
}

void Jury::add_candidates(const Case& trial) {
  const Site& site = trial.site;
  if (trial.inner != nullptr) {
    const Shape& inner = *trial.inner;
    std::span<const Shape* const> same_tags;
    if (!inner.tags.empty()) {
      if (!std::ranges::contains(headers_, &inner)) headers_.push_back(&inner);
      if (std::ranges::any_of(inner.tags, [&](const Tag& tag) {
            return std::ranges::contains(inner.slots, tag.offset, &Slot::offset);
          }))
        headers_with_class_.emplace(inner.number, trial.offset);
      same_tags = witnesses_.with_tags(
          inner, read_tags(inner.tags, trial.sample.front().range.begin + trial.offset, memory));
    }
    const auto prior_of = [&](const Shape& shape) {
      if (std::ranges::contains(same_tags, &shape)) return kSameTags;
      if (&shape == site.hint) return kDeclared / 2;
      return std::ranges::contains(trial.relatives, &shape) ? kRelative : 0;
    };
    for (const RecordIndex::Outer& outer : records.around(*trial.inner)) {
      if (outer.offset != trial.offset && outer.offset != 0) continue;
      const Shape& shape = shapes.of(*outer.type);
      if (shape.size() > trial.inner->size() || shape.tail != nullptr)
        add_object(trial, shape, trial.offset - outer.offset, prior_of(shape));
    }
    return;
  }

  candidates_.push_back(
      {{.shape = &shapes.character(memory.target()), .form = Form::kText}, kPlainText});
  add_by_size(trial, 0);
  if (trial.offset != 0 && trial.offset % memory.word_size() == 0) add_by_size(trial, trial.offset);
  for (const Shape* relative : trial.relatives) {
    add_object(trial, *relative, 0, kRelative);
    if (trial.offset != 0) add_object(trial, *relative, trial.offset, kRelative);
  }
  for (const Shape* header : headers_) add_object(trial, *header, trial.offset, kKnownHeader);
  if (site.kind != Slot::Kind::kUnion) return;
  for (const Type* pointer : site.slot->alternatives)
    add_declared(trial, shapes.of(element_type(*pointer->pointee())), kDeclared);
}

void Jury::score(const Case& trial, Candidate& candidate, size_t sample_size, unsigned depth) {
  const std::span sample = trial.sample.first(std::min(sample_size, trial.sample.size()));
  Score sum;
  for (const HeapBlock& block : sample) {
    const uint64_t start = block.range.begin;
    Score one = candidate.form == Form::kText
                    ? fit.of_text(start + trial.offset, block)
                    : fit.with_tail(*candidate.shape, start + candidate.offset, block, depth);
    if (candidate.form == Form::kArray) {
      constexpr uint64_t kElements = 8;
      const uint64_t size = candidate.shape->size();
      const uint64_t asked = block.allocator->smallest_request(block.size());
      for (uint64_t i = 1; i < kElements && (i + 1) * size <= block.size() && i * size < asked; ++i)
        one += fit.of(*candidate.shape, start + (i * size), block, 0);
    }
    one.total = std::max(one.total, kWorstBlock);
    sum += one;
  }
  const auto count = static_cast<float>(sample.size());
  candidate.score = {sum.total / count, sum.structure / count, sum.against / count};
}

// The share of the sample that looks like a proved object of the type.
float Jury::resemblance(const Case& trial, const Candidate& candidate) {
  if (candidate.form != Form::kObject) return 0;
  const auto alike = std::ranges::count_if(trial.sample, [&](const HeapBlock& block) {
    return witnesses_.has_one_like(*candidate.shape, block.range.begin + candidate.offset);
  });
  return static_cast<float>(alike) / static_cast<float>(trial.sample.size());
}

// A record around the pointee must explain the block better than the pointee does, alone or as an
// array.
bool Jury::beats_inner(const Case& trial, const Candidate& best) {
  const HeapBlock& block = trial.sample.front();
  const Shape& inner = *trial.inner;
  Candidate alone{{.shape = &inner, .form = Form::kObject, .offset = trial.offset}};
  score(trial, alone, SIZE_MAX, 2);
  // A flexible array of numbers fits any block.
  if (best.needs_tail && best.prior <= 0 && best.score.structure <= alone.score.structure)
    return false;
  const bool fills_block = inner.tail != nullptr ||
                           block.allocator->rounds_to(trial.offset + inner.size(), block.size());
  // A header with tags is seldom an object by itself.
  const float lead = !fills_block         ? kUnexplainedBytes
                     : inner.tags.empty() ? kClearLead
                                          : kClearLead / 2;
  if (best.rank() < alone.rank() + lead) return false;
  if (trial.offset != 0 || block.size() < 2 * inner.size() || fills_block) return true;
  Candidate array{{.shape = &inner, .form = Form::kArray}};
  score(trial, array, SIZE_MAX, 2);
  // Several blocks with the same tags and the same size are more likely objects than arrays.
  const bool is_tagged = !inner.tags.empty() && trial.sample.size() > 1;
  return best.rank() >= array.rank() + (is_tagged ? 0 : kClearLead);
}

// Of the candidates, which are ranked.
bool Jury::is_convincing(const Case& trial) {
  const Candidate& best = candidates_.front();

  const float second = candidates_.size() > 1 ? candidates_[1].rank() : kWorstBlock;
  if (best.score.total <= kRefuted || best.rank() - second < kClearLead) return false;
  // One member may always be unset, but several that are always wrong rule a type out.
  const Score& score = best.score;
  if (score.against < kWorstBlock - 1 && -3 * score.against > score.total - score.against)
    return false;
  if (trial.inner != nullptr) return beats_inner(trial, best);
  // A flexible array fits any block, so such a type cannot live on what its relatives have earned.
  if (best.needs_tail && best.score.structure <= 0) return false;
  // A pointer into the middle is weaker evidence of where an object starts. And the words of a
  // block of no known type lead to all sorts of things, so their blocks are hardly a family.
  const bool is_at_start =
      best.form == Form::kText ||
      (best.offset == trial.offset && (trial.site.slot != nullptr || trial.site.can_take_hint));
  if (best.score.structure + best.prior >= (is_at_start ? kConvincing : 2 * kConvincing) &&
      best.score.total >= 0)
    return true;
  constexpr size_t kManyBlocks = 4;
  return trial.offset == 0 && best.form == Form::kObject && best.shape->tail == nullptr &&
         !best.needs_tail && second <= kRefuted && best.rank() >= 0 &&
         ((trial.sample.size() >= kManyBlocks && trial.has_usual_size) ||
          best.score.total >= kClearLead);
}

// A pointer to a known class is nearly as good as a vtable pointer, wherever the block is entered.
std::optional<Verdict> Jury::find_header_with_class(const Case& trial) {
  for (const auto& [number, offset] : headers_with_class_) {
    Candidate header{
        {.is_sure = true, .shape = &shapes[number], .form = Form::kObject, .offset = offset}};
    if (offset + header.shape->size() > trial.sample.front().size()) continue;
    score(trial, header, SIZE_MAX, 0);
    if (header.score.structure >= kConvincing && header.score.against > kRefuted) return header;
  }
  return std::nullopt;
}

std::optional<Verdict> Jury::find_header_of(const Case& trial, const Candidate& best) {
  if (best.form != Form::kObject) return std::nullopt;
  for (const Shape* header : headers_) {
    if (!shapes.holds(*best.shape, 0, *header)) continue;
    Candidate start{
        {.is_sure = true, .shape = header, .form = Form::kObject, .offset = best.offset}};
    score(trial, start, SIZE_MAX, 1);
    if (start.score.structure >= kConvincing) return start;
  }
  return std::nullopt;
}

// One member may hold several types, and a hint is for those blocks that can have its own.
Verdict Jury::judge(const Case& trial) {
  own_data_ = offset_of_own_data(trial);
  if (trial.inner != nullptr) return judge(trial, Source::kProgram);
  if (trial.site.hint == nullptr) {
    const std::optional<Verdict> header = find_header_with_class(trial);
    return header ? *header : judge(trial, Source::kProgram);
  }
  const Verdict hinted = judge(trial, Source::kHint);
  const float hinted_points = hinted.is_sure ? candidates_.front().score.total : 0;
  const Verdict own = judge(trial, Source::kProgram);
  // The tags of a header say more than a hint for all blocks does.
  const bool is_header =
      own.is_sure && own.shape != hinted.shape && std::ranges::contains(headers_, own.shape);
  if (!hinted.is_sure || is_header) return own;
  const bool is_own_better = own.is_sure &&
                             (own.form != Form::kText || !trial.site.hint->is_plain()) &&
                             candidates_.front().score.total > hinted_points + kClearLead;
  return is_own_better ? own : hinted;
}

Verdict Jury::judge(const Case& trial, Source source) {
  candidates_.clear();
  source == Source::kHint ? add_declared(trial, *trial.site.hint, kDeclared)
                          : add_candidates(trial);
  const auto rank_all = [&] {
    std::ranges::stable_sort(candidates_, std::greater(), &Candidate::rank);
  };
  // A glance at a few blocks leaves the few that are worth a closer look.
  for (Candidate& candidate : candidates_) {
    claims.tick();
    score(trial, candidate, 3, 0);
    // Numbers look alike in all types, and a flexible array of them fits any block.
    const bool has_pointers = candidate.score.structure > 0;
    if (candidate.score.total > kRefuted && (has_pointers || candidate.shape->tail == nullptr))
      candidate.prior += resemblance(trial, candidate) * (has_pointers ? kResemblance : kClearLead);
  }
  rank_all();
  candidates_.resize(std::min(candidates_.size(), kFinalists));
  for (Candidate& candidate : candidates_) score(trial, candidate, SIZE_MAX, 2);
  rank_all();
  if (candidates_.empty() || candidates_.front().score.total <= kWorstBlock) return {};
  // Which record it is that starts with a known header is for the header's tags to say.
  if (source == Source::kProgram && trial.inner == nullptr) {
    if (const std::optional<Verdict> header = find_header_of(trial, candidates_.front()))
      return *header;
  }
  // Where the best ones all start with one of them, that much is true of the block.
  const auto tied = std::ranges::find_if(candidates_, [&](const Candidate& other) {
    return candidates_.front().rank() - other.rank() >= kClearLead;
  });
  const auto common = std::find_if(candidates_.begin(), tied, [&](const Candidate& start) {
    return start.form == Form::kObject && !start.needs_tail &&
           std::all_of(candidates_.begin(), tied, [&](const Candidate& other) {
             return other.form == Form::kObject && other.offset == start.offset &&
                    shapes.holds(*other.shape, 0, *start.shape);
           });
  });
  if (common != tied) {
    std::iter_swap(candidates_.begin(), common);
    candidates_.erase(candidates_.begin() + 1, tied);
  }
  Verdict verdict = candidates_.front();
  verdict.is_sure =
      source == Source::kHint ? is_unrefuted(candidates_.front().score) : is_convincing(trial);
  // What is not sure becomes a suggestion, and something must speak for that.
  const Candidate& best = candidates_.front();
  return verdict.is_sure || (best.score.total >= kClearLead && !best.needs_tail) ? verdict
                                                                                 : Verdict();
}

}  // namespace padlens
