#include "value/graph/jury.h"

namespace padlens {
namespace {

// In the points of fit.cpp.
constexpr float kDeclared = 6;
constexpr float kRelative = 6;
constexpr float kResemblance = 5;
constexpr float kPlainText = 2;
constexpr float kUnexplainedBytes = -3;
constexpr float kConvincing = 5;
constexpr float kClearLead = 1.5;
// A candidate below this is out, and no one block costs a candidate more.
constexpr float kRefuted = -2;
constexpr float kWorstBlock = -8;

constexpr size_t kFinalists = 12;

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
  const bool leads_to_rest = own_data_ >= end;
  if (!fills_block && shape.tail == nullptr && !leads_to_rest) {
    if (prior == 0) return;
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
  if (may_be_array && (trial.site.hint != nullptr || !shape.is_plain()))
    candidates_.push_back({{.shape = &shape, .form = Form::kArray}, prior + kUnexplainedBytes / 2});
  if (!shape.is_record) return;
  add_object(trial, shape, trial.offset, prior);
  // The pointer may have flags in its lowest bits.
  if (trial.offset < std::min<uint64_t>(shape.type->align, 8)) add_object(trial, shape, 0, prior);
  if (trial.site.hint != nullptr) return;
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
  const Allocator& allocator = *block.allocator;
  add_all(
      records.of_size(less(allocator.smallest_request(block.size()), allocator.leftover() + offset),
                      block.size() - offset));
  add_all(records.with_tails());
  // The data may have a short header of its own.
  if (own_data_ > offset)
    add_all(records.of_size(less(*own_data_, offset + 16), *own_data_ - offset));
}

void Jury::add_candidates(const Case& trial) {
  candidates_.clear();
  own_data_ = offset_of_own_data(trial);
  const Site& site = trial.site;
  const auto prior_of = [&](const Shape& shape) {
    return std::ranges::contains(trial.relatives, &shape) ? kRelative : 0;
  };
  if (trial.inner != nullptr) {
    for (const RecordIndex::Outer& outer : records.around(*trial.inner)) {
      if (outer.offset != trial.offset && outer.offset != 0) continue;
      const Shape& shape = shapes.of(*outer.type);
      if (shape.size() > trial.inner->size() || shape.tail != nullptr)
        add_object(trial, shape, trial.offset - outer.offset, prior_of(shape));
    }
    return;
  }
  if (site.hint != nullptr) return add_declared(trial, *site.hint, 2 * kDeclared);
  candidates_.push_back(
      {{.shape = &shapes.character(memory.target()), .form = Form::kText}, kPlainText});
  add_by_size(trial, 0);
  if (trial.offset != 0 && trial.offset % memory.word_size() == 0) add_by_size(trial, trial.offset);
  for (const Shape* relative : trial.relatives) {
    add_object(trial, *relative, 0, kRelative);
    if (trial.offset != 0) add_object(trial, *relative, trial.offset, kRelative);
  }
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
  candidate.score = {sum.total / count, sum.structure / count};
}

// The share of the sample that has zeros, pointers and numbers just where a proved object of the
// type has them.
float Jury::resemblance(const Case& trial, const Candidate& candidate) {
  const auto pattern = [&](const Shape& shape, uint64_t address) {
    return fit.pattern_of({address, address + shape.size()});
  };
  for (; routes_seen_ < claims.routes().size(); ++routes_seen_) {
    const Route& route = *claims.routes()[routes_seen_];
    if (route.form != Form::kObject || route.origin.evidence != Evidence::kProved) continue;
    for (const uint32_t block : route.examples) {
      if (&claims.route_of(block) == &route)
        patterns_[route.shape].insert(
            pattern(*route.shape, blocks.range_of(block).begin + route.offset));
    }
  }
  const auto known = patterns_.find(candidate.shape);
  if (candidate.form != Form::kObject || known == patterns_.end()) return 0;
  const auto alike = std::ranges::count_if(trial.sample, [&](const HeapBlock& block) {
    return known->second.contains(pattern(*candidate.shape, block.range.begin + candidate.offset));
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
  const bool fills_block = inner.tail != nullptr ||
                           block.allocator->rounds_to(trial.offset + inner.size(), block.size());
  if (best.rank() < alone.rank() + (fills_block ? kClearLead : kUnexplainedBytes)) return false;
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
  if (trial.site.hint != nullptr && trial.inner == nullptr) return best.score.total > kWorstBlock;
  const float second = candidates_.size() > 1 ? candidates_[1].rank() : kWorstBlock;
  if (best.score.total <= kRefuted || best.rank() - second < kClearLead) return false;
  if (trial.inner != nullptr) return beats_inner(trial, best);
  // A flexible array fits any block, so such a type cannot live on what its relatives have earned.
  if (best.needs_tail && best.score.structure <= 0) return false;
  // A pointer into the middle is weaker evidence of where an object starts.
  const bool is_at_start = best.offset == trial.offset || best.form == Form::kText;
  if (best.score.structure + best.prior >= (is_at_start ? kConvincing : 2 * kConvincing) &&
      best.score.total >= 0)
    return true;
  constexpr size_t kManyBlocks = 4;
  return trial.offset == 0 && best.form == Form::kObject && best.shape->tail == nullptr &&
         !best.needs_tail && second <= kRefuted && best.rank() >= 0 &&
         ((trial.sample.size() >= kManyBlocks && trial.has_usual_size) ||
          best.score.total >= kClearLead);
}

Verdict Jury::judge(const Case& trial) {
  add_candidates(trial);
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
  verdict.is_sure = is_convincing(trial);
  return verdict.is_sure || candidates_.front().rank() >= 0 ? verdict : Verdict();
}

}  // namespace padlens
