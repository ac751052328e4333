// A type is named only where an object of that type is known to have held the bytes:
//
// 1. An object lies in the buffer itself. It is in reach of the call, or the buffer is in a heap
//    block that was allocated for it.
// 2. The buffer holds a copy of an object that is in reach.
// 3. The poison's place in the table tells which local or which allocation it comes from, even
//    after that function has returned or that block was freed.
//
// In these, the type's holes say where to look, so a byte or two can be proof. Poison that they
// leave unexplained is proved by itself. It then gets the type of its origin if that fits, and else
// none.
#include "verbs/leaks/watcher/buffer_analysis.h"

#include <cmath>
#include <ranges>

#include "model/holders.h"
#include "value/residue.h"
#include "value/stdlib/names.h"
#include "verbs/leaks/watcher/verdicts.h"

namespace padlens {
namespace {

// The program waits while its buffer is examined. These limits bound that time, and can only cost
// a finding its type: what they leave unexplained is still reported.
constexpr size_t kLargestObject = 1 << 20;
constexpr size_t kMostRunsTraced = 2000;
constexpr size_t kMostHolesNamed = 64;
// With more bytes that could be poison, one of them matches some frame's short hole by chance.
constexpr size_t kMostLoneSymbols = 8;

const Type& element_of(const Type& type) {
  if (type.is(Kind::kArray) && type.bare().element->size > 1)
    return element_of(*type.bare().element);
  if (type.record && is_array_wrapper(type.name) && type.record->members.size() == 1)
    return element_of(*type.record->members.front().type);
  // A container's `element_type` or `value_type` would hide the user's own name.
  return type.kind == Kind::kAlias && (!type.is_typedef || is_library_name(type.name))
             ? element_of(*type.element)
             : type;
}

// The innermost member that holds all of the buffer: that, not what is around it, goes out.
LiveObject narrowed(const LiveObject& object, uint64_t address, uint64_t size) {
  if (!object.address || address < *object.address) return object;
  const BitRange buffer = BitRange::of_bytes(address - *object.address, size);
  LiveObject innermost = object;
  size_t depth = 0;
  walk_parts({object.type}, [&](Trail trail) {
    const Part& part = trail.back();
    if (trail.size() <= depth) return Selection::none();
    if (part.member != nullptr) {
      const Type& outer = trail[trail.size() - 2].type->bare();
      const bool fills_outer = part.member->size == outer.bits() && !is_library_name(outer.name);
      if (!part.member->is_field() || !part.type->innermost().record ||
          part.offset > buffer.offset || part.range().end() < buffer.end() || fills_outer)
        return Selection::none();
      innermost = part_of(object, trail);
    }
    depth = trail.size();
    const Record* record = part.type->as_record();
    return record != nullptr && !record->is_union() ? Selection() : Selection::none();
  });
  return innermost;
}

bool is_structured(const Type& type) {
  return type.size != 0 && type.size <= kLargestObject &&
         (type.as_record() != nullptr || !type.is_dense());
}

class BufferAnalysis {
 public:
  BufferAnalysis(const Buffer& buffer, const SinkCall& call)
      : buffer_(buffer),
        address_(buffer.address),
        bytes_(buffer.bytes),
        size_(std::ssize(bytes_)),
        call_(call),
        instrumenter_(call.executable().instrumenter),
        poison_(call.executable().poison),
        evidence_(buffer, call),
        verdicts_(buffer, call, evidence_) {}

  BufferVerdict run() {
    objects_ = call_.objects_near(address_);
    add_heap_block();
    for (LiveObject& object : objects_) object = narrowed(object, address_, bytes_.size());
    add_flexible_arrays();
    try_objects_in_place();
    try_copies_of_live_objects();
    try_origins();
    for (const Proof& proof : prove_poison(buffer_, call_, evidence_)) name_or_report(proof);
    return verdicts_.take();
  }

 private:
  std::optional<Guess> guess_in_place(const LiveObject& object) {
    Guess guess{object, static_cast<int64_t>(object.address.value_or(address_) - address_)};
    const Type& element = element_of(*object.type);
    const auto whole = static_cast<int64_t>(object.type->size);
    const bool holds_start = object.address && guess.offset <= 0 && guess.offset + whole > 0;
    if (holds_start) verdicts_.offer_container(object);
    if (!is_structured(element)) return std::nullopt;
    const auto stride = static_cast<int64_t>(element.size);
    guess.object.type = &element;
    guess.storage = call_.storage_of(address_);
    guess.count = object.type->size / element.size;
    const bool is_array = object.is_pointee && size_ % stride == 0 && guess.offset % stride == 0 &&
                          guess.offset <= 0 && guess.offset > -(int64_t{64} << 20) &&
                          !flexible_member(element);
    if (is_array) guess.count = (size_ - guess.offset) / stride;
    guess.is_speculative = !holds_start;
    const bool is_inside = object.address && guess.offset > 0 && guess.offset + whole <= size_;
    if (is_inside && object.is_pointee && !flexible_member(element))
      guess.count = (size_ - guess.offset) / stride;
    return holds_start || is_array || is_inside ? std::optional(guess) : std::nullopt;
  }

  // The runtime's hint may be stale, so some of the block's own poison must still be in place.
  void add_heap_block() {
    const auto block =
        call_.storage_of(address_) == Storage::kHeap ? call_.block_at(address_) : std::nullopt;
    const std::optional<uint32_t> phase = block ? call_.phase_at(address_) : std::nullopt;
    if (!block || !phase) return;
    int64_t balance = 0;
    for (int64_t at = 0; at < size_; ++at) {
      if (poison_.is_symbol(bytes_[at]))
        balance += bytes_[at] == evidence_.table_at(*phase, at) ? 16 : -1;
    }
    if (balance <= 0) return;
    if (const LeakOrigin& origin = call_.executable().sites.origin_of(block->site);
        origin.type != nullptr)
      objects_.push_back({origin.type, block->start, origin.variable, "", true});
  }

  void add_flexible_arrays() {
    for (size_t i = 0, count = objects_.size(); i < count; ++i) {
      const LiveObject object = objects_[i];
      if (const auto last = flexible_member(*object.type); last && object.address)
        objects_.push_back({last->type->bare().element,
                            *object.address + last->offset.floor_bytes(),
                            object.variable + "->" + last->name, object.function, true});
    }
  }

  // A pointer may stand for an array, but not past where another pointer says another type starts.
  static void end_before_others(Guess& guess, const std::vector<Guess>& others) {
    const Type& type = *guess.object.type;
    if (!guess.object.is_pointee) return;
    for (const Guess& other : others) {
      const Type& next = *other.object.type;
      if (other.offset > std::max<int64_t>(guess.offset, 0) && next.signature != type.signature &&
          !holds_by_value(type, NameQuery(next.name)))
        guess.count =
            std::clamp<uint64_t>((other.offset - guess.offset) / type.size, 1, guess.count);
    }
  }

  void try_objects_in_place() {
    std::vector<Guess> guesses;
    for (const LiveObject& object : objects_) {
      if (auto guess = guess_in_place(object)) guesses.push_back(std::move(*guess));
    }
    for (Guess& guess : guesses) end_before_others(guess, guesses);
    // Prefer an object that matches the buffer exactly to one that only contains it. Then prefer a
    // variable to a pointer, which may have been cast.
    std::ranges::stable_sort(guesses, {}, [&](const Guess& guess) {
      return std::tuple(guess.is_speculative,
                        guess.offset != 0 || guess.count * guess.object.type->size != bytes_.size(),
                        guess.object.is_pointee);
    });
    if (!guesses.empty() && !guesses[0].is_speculative) verdicts_.set_tripwires(guesses[0]);
    std::set<std::pair<uint64_t, int64_t>> tried;
    // Another view of bytes that are settled could take data for padding.
    int64_t settled_end = INT64_MIN;
    for (const Guess& guess : guesses) {
      const Type& type = *guess.object.type;
      const auto stride = static_cast<int64_t>(type.size);
      if (guess.offset < settled_end ||
          !tried.emplace(type.signature, guess.count > 1 ? guess.offset % stride : guess.offset)
               .second)
        continue;
      const bool is_leak = verdicts_.weigh(guess);
      const bool is_surest = &guess == guesses.data() && !guess.is_speculative;
      if (is_surest && verdicts_.empty()) verdicts_.suspect_odd_bits(guess);
      if (is_surest && verdicts_.empty()) verdicts_.suspect_old_text(guess);
      if (is_leak || (!guess.is_speculative && !guess.object.is_pointee))
        settled_end = guess.offset + (static_cast<int64_t>(guess.count - 1) * stride) +
                      static_cast<int64_t>(flexible_start(type).floor_bytes());
    }
  }

  size_t unexplained_symbols() const {
    size_t count = 0;
    for (size_t at = 0; at < bytes_.size(); ++at)
      count += !evidence_.is_explained(at) && poison_.is_symbol(bytes_[at]) ? 1 : 0;
    return count;
  }

  void try_copies_of_live_objects() {
    if (unexplained_symbols() == 0) return;
    for (const LiveObject& object : objects_) {
      const Type& type = element_of(*object.type);
      if (!object.address || *object.address - address_ < bytes_.size() || !is_structured(type) ||
          type.size < 4 || type.size > bytes_.size())
        continue;
      const std::optional<uint32_t> phase = call_.phase_at(*object.address);
      const std::vector<uint8_t> original = call_.memory().read_up_to(*object.address, type.size);
      if (!phase || original.size() != type.size) continue;
      if (const size_t at = as_chars(bytes_).find(as_chars(original));
          at != std::string_view::npos) {
        verdicts_.weigh({.object = {&type, object.address, object.variable, object.function},
                         .offset = static_cast<int64_t>(at),
                         .storage = call_.storage_of(*object.address),
                         .origin = *phase});
      }
    }
  }

  void try_copy_of(const Instrumenter::Local& local, int64_t shift, int64_t seen_at, double cost) {
    const FrameSlot& slot = *local.slot;
    const Type& type = element_of(*slot.type);
    if (!is_structured(type)) return;
    const int64_t phase = shift + seen_at;
    const int64_t start = phase - ((phase - local.phase) % static_cast<int64_t>(type.size));
    verdicts_.weigh({.object = {.type = &type, .variable = slot.name, .function = slot.function},
                     .offset = start - shift,
                     .storage = Storage::kStack,
                     .origin = start,
                     .cost = cost,
                     .is_speculative = true});
  }

  // A block is taken for an array of what its pointer points to, if all the holes then agree.
  void try_copy_from_heap(const Poison::Window& window, int64_t phase, int64_t seen_at,
                          double cost) {
    const LeakOrigin& origin = call_.executable().sites.origin_of(window.site);
    if (origin.type == nullptr || !is_structured(element_of(*origin.type))) return;
    const Type& type = element_of(*origin.type);
    const int64_t into = (phase - window.phase) % static_cast<int64_t>(type.size);
    verdicts_.weigh({.object = {.type = &type, .variable = origin.variable, .is_pointee = true},
                     .offset = seen_at - into,
                     .storage = Storage::kHeap,
                     .origin = phase - into,
                     .cost = cost,
                     .is_speculative = true});
  }

  void try_origin_of(int64_t phase, int64_t seen_at, double cost) {
    if (const Poison::Window* window = poison_.window_at(phase);
        window != nullptr && window->site != 0)
      try_copy_from_heap(*window, phase, seen_at, cost);
    for (const Instrumenter::Local& local : instrumenter_.locals_with_phase(phase))
      try_copy_of(local, phase - seen_at, seen_at, cost);
  }

  // The bytes are known to be poison, so a guess needs no evidence but that all its holes agree.
  void name_or_report(const Proof& proof) {
    for (const Proof::Hole& hole :
         proof.holes | std::views::take(proof.is_certain ? kMostHolesNamed : 0)) {
      if (!evidence_.is_explained(hole.first + (hole.count / 2)))
        try_origin_of(hole.phase, static_cast<int64_t>(hole.first),
                      -kProofOfCopy - evidence_.noise_cost());
    }
    verdicts_.report_untyped(proof);
  }

  void try_origins() {
    const size_t symbols = unexplained_symbols();
    if (symbols == 0) return;
    const double cost = std::log2(symbols) + std::log2(instrumenter_.frames().size() + 1);
    for (size_t tried = 0; const Run& run : evidence_.runs()) {
      const auto at = static_cast<int64_t>(run.first + 1);
      const Poison::Window* window = poison_.window_at(run.shift + at);
      if (evidence_.is_explained(at) || window == nullptr || ++tried > kMostRunsTraced) continue;
      // Finding a block's type takes long, so three bytes amid much noise do not get that far.
      const double heap_cost = std::log2(symbols) + std::log2(call_.executable().sites.count()) +
                               (run.shift + at - window->phase < 64 ? 1 : 8);
      if (window->site == 0 || 8.0 * static_cast<double>(run.count) >= heap_cost + kProofOfCopy)
        try_origin_of(run.shift + at, at, window->site == 0 ? cost : heap_cost);
    }
    // Holes of one or two bytes make no run, but stand out where little else looks like poison.
    if (symbols > kMostLoneSymbols || !evidence_.has_few_frames() || !verdicts_.empty()) return;
    for (const Instrumenter::Frame& frame : instrumenter_.frames()) {
      for (const FrameSlot& slot : Instrumenter::slots_of(frame)) {
        const std::optional<uint32_t> phase = frame.poison.phase_at(slot.below_cfa);
        if (!phase || slot.type->size > bytes_.size() || evidence_.holes_of(*slot.type).empty())
          continue;
        const int64_t hole =
            *phase +
            static_cast<int64_t>(evidence_.holes_of(*slot.type).front().offset.ceil_bytes());
        const size_t at = as_chars(bytes_).find(static_cast<char>(poison_.at(hole)));
        if (at != std::string_view::npos)
          try_copy_of({&slot, *phase}, hole - static_cast<int64_t>(at), static_cast<int64_t>(at),
                      cost);
      }
    }
  }

  const Buffer& buffer_;
  uint64_t address_;
  ByteView bytes_;
  int64_t size_;
  const SinkCall& call_;

  const Instrumenter& instrumenter_;
  Poison& poison_;
  PoisonEvidence evidence_;
  Verdicts verdicts_;
  std::vector<LiveObject> objects_;
};

}  // namespace

BufferVerdict analyse_buffer(const Buffer& buffer, const SinkCall& call) {
  return BufferAnalysis(buffer, call).run();
}

}  // namespace padlens
