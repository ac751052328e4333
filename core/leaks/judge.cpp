#include "leaks/judge.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/member_path.h"
#include "analysis/residue.h"
#include "analysis/scan.h"

namespace padlens {
namespace {

constexpr size_t kUntypedRun = 9;
constexpr size_t kLargestObject = 1 << 20;

const Type& element_of(const Type& type) {
  if (type.is(Kind::kArray) && type.bare().element->size > 1)
    return element_of(*type.bare().element);
  return type.kind == Kind::kAlias && !type.is_typedef ? element_of(*type.element) : type;
}

// The innermost member that holds all of the buffer: that, not what is around it, goes out.
LiveObject narrowed(const LiveObject& object, uint64_t address, uint64_t size) {
  const Type& type = object.type->bare();
  if (!object.address || address < *object.address || !type.record || type.record->is_union())
    return object;
  const BitRange buffer = BitRange::of_bytes(address - *object.address, size);
  const bool is_library = type.name.starts_with("std::");
  for (const Member& member : type.record->members) {
    if (!member.is_field() || !member.type->innermost().record || member.offset > buffer.offset ||
        member.range().end() < buffer.end() || (member.size == type.bits() && !is_library))
      continue;
    const std::string path =
        is_library || member.name.empty() ? "" : (object.is_pointee ? "->" : ".") + member.name;
    return narrowed({member.type, *object.address + member.offset.floor_bytes(),
                     object.variable + path, object.function},
                    address, size);
  }
  return object;
}

const Member* flexible_member(const Type& type) {
  const Record* record = type.as_record();
  const Member* last = record == nullptr || record->members.empty() || record->is_union()
                           ? nullptr
                           : &record->members.back();
  return last != nullptr && last->type->is(Kind::kArray) && last->size.is_zero() ? last : nullptr;
}

bool is_structured(const Type& type) {
  return type.size != 0 && type.size <= kLargestObject &&
         (type.as_record() != nullptr || !type.is_dense());
}

class Judge {
 public:
  Judge(const Buffer& buffer, const Scene& scene, Program& program,
        const Instrumenter& instrumenter, Poison& poison)
      : address_(buffer.address),
        bytes_(buffer.bytes),
        size_(std::ssize(bytes_)),
        scene_(scene),
        program_(program),
        instrumenter_(instrumenter),
        poison_(poison),
        evidence_(buffer, scene, instrumenter, poison),
        is_noisy_(buffer.had_random_padding) {}

  Judgement run() {
    objects_ = scene_.objects_near(address_);
    for (LiveObject& object : objects_) object = narrowed(object, address_, bytes_.size());
    add_flexible_arrays();
    try_objects_in_place();
    try_copies_of_live_objects();
    try_copies_from_frames();
    try_types_by_their_holes();
    report_untyped_runs();
    return std::move(result_);
  }

 private:
  Finding describe(const Guess& guess, const Reading& reading) const {
    const Type& type = *guess.object.type;
    Finding finding{.type = &type,
                    .variable = guess.object.variable,
                    .function = guess.object.function,
                    .storage = guess.storage};
    if (guess.origin)
      finding.copied_into = container_ != nullptr ? container_->variable : "a byte buffer";
    if (reading.offset >= 0 && reading.offset + static_cast<int64_t>(type.size) <= size_) {
      finding.bytes.assign(bytes_.begin() + reading.offset,
                           bytes_.begin() + reading.offset + static_cast<int64_t>(type.size));
    }
    if (!guess.origin &&
        (reading.source.mode == Probe::Mode::kFixed ||
         reading.source.mode == Probe::Mode::kAnyRun) &&
        reading.evidence > 0) {
      const int64_t phase =
          reading.source.shift + reading.offset + static_cast<int64_t>(reading.parts.front().first);
      const FrameSlot* slot = instrumenter_.slot_with_phase(phase);
      finding.source = slot != nullptr ? *slot : FrameSlot();
    }
    finding.unset.resize(type.size);
    for (const Unset& part : reading.parts) {
      const ByteView content =
          bytes_.subspan(reading.offset + part.first, std::min<uint64_t>(part.count, 8));
      finding.parts.push_back({part.kind, part.name, part.range, {content.begin(), content.end()}});
      set_bits(finding.unset, 0, part.range, ByteOrder::kLittle);
    }
    return finding;
  }

  // Returns whether it proved a leak.
  bool weigh(const Guess& guess) {
    bool is_noisy = is_noisy_;
    const std::vector<Reading> readings = evidence_.readings_of(guess, is_noisy);
    if (!guess.is_speculative) result_.saw_random_padding |= is_noisy;
    if (readings.empty()) return false;
    const double elements =
        std::log2(std::min<uint64_t>(guess.count, (bytes_.size() / guess.object.type->size) + 1));
    const auto needed = [&](const Reading& reading) {
      if (is_noisy) return kProofAmidNoise + elements;
      return guess.is_speculative                          ? kProofOfCopy
             : reading.source.mode == Probe::Mode::kAnyRun ? 2 * kProofInPlace
                                                           : kProofInPlace;
    };
    const Reading& strongest = *std::ranges::max_element(
        readings, {}, [&](const Reading& reading) { return reading.evidence - needed(reading); });
    const bool is_leak = strongest.evidence >= needed(strongest);
    if (!is_leak && (is_noisy || (guess.count > 1 && strongest.evidence < kSuspicion + elements)))
      return false;
    Conviction conviction{describe(guess, strongest)};
    conviction.finding.is_leak = is_leak;
    for (const Reading& reading : readings) {
      if (reading.evidence >= needed(reading))
        evidence_.add_probes(guess, reading, conviction.probes);
    }
    result_.convictions.push_back(std::move(conviction));
    return is_leak;
  }

  // A hole of a few bits can only ever be a suspect.
  void suspect_odd_bits(const Guess& guess) {
    const Type& type = *guess.object.type;
    const std::optional<uint32_t> phase =
        guess.offset == 0 && bytes_.size() >= type.size ? scene_.phase_at(address_) : std::nullopt;
    Reading reading;
    for (const BitRange hole :
         phase && !is_noisy_ ? evidence_.holes_of(type) : std::vector<BitRange>()) {
      const uint64_t byte = hole.first_byte();
      const uint8_t bits = bits_in_byte(hole, byte, ByteOrder::kLittle);
      if (!evidence_.hole_bytes(hole, 0).empty() || bits < 0x80 ||
          ((bytes_[byte] ^ evidence_.table_at(*phase, static_cast<int64_t>(byte))) & bits) != 0)
        return;
      reading.parts.push_back(
          {"padding", holders_of(type, hole.offset).front().text(), byte, 1, hole});
    }
    if (!reading.parts.empty()) result_.convictions.push_back({describe(guess, reading)});
  }

  // What a pool's last tenant left. The text could also have been put there on purpose.
  void suspect_old_text(const Guess& guess) {
    const Type& type = *guess.object.type;
    Reading reading{guess.offset};
    for (const BitRange hole : evidence_.holes_of(type)) {
      const ByteView content = evidence_.hole_bytes(hole, guess.offset);
      if (content.size() != hole.bytes_touched() || hole.offset >= flexible_start(type)) continue;
      const Mask whole(content.size());
      if (classify_residue({content, whole}, hole, *type.target, {}, nullptr).kind ==
          Residue::Kind::kText)
        reading.parts.push_back({"old text", holders_of(type, hole.offset).front().text(),
                                 hole.first_byte(), content.size(), hole});
    }
    if (!reading.parts.empty()) result_.convictions.push_back({describe(guess, reading)});
  }

  void set_tripwires(const Guess& guess) {
    constexpr size_t kMostTripwires = 12;
    const Type& type = *guess.object.type;
    const auto stride = static_cast<int64_t>(type.size);
    for (const BitRange hole : evidence_.holes_of(type)) {
      const ByteView content = evidence_.hole_bytes(
          hole, guess.offset < 0 && guess.count > 1 ? guess.offset % stride : guess.offset);
      if (content.empty() || result_.tripwires.size() == kMostTripwires) continue;
      result_.tripwires.push_back({.offset = static_cast<uint32_t>(content.data() - bytes_.data()),
                                   .length = static_cast<uint32_t>(content.size()),
                                   .stride = static_cast<uint32_t>(guess.count > 1 ? stride : 0),
                                   .mode = Probe::Mode::kTripwire});
    }
  }

  std::optional<Guess> guess_in_place(const LiveObject& object) {
    Guess guess{object, static_cast<int64_t>(object.address.value_or(address_) - address_)};
    const Type& element = element_of(*object.type);
    const auto whole = static_cast<int64_t>(object.type->size);
    const bool holds_start = object.address && guess.offset <= 0 && guess.offset + whole > 0;
    if (holds_start && container_ == nullptr) container_ = &object;
    if (!is_structured(element)) return std::nullopt;
    const auto stride = static_cast<int64_t>(element.size);
    guess.object.type = &element;
    guess.storage = scene_.storage_of(address_);
    guess.count = object.type->size / element.size;
    const bool is_array = object.is_pointee && size_ % stride == 0 && guess.offset % stride == 0 &&
                          guess.offset <= 0 && guess.offset > -(int64_t{64} << 20) &&
                          flexible_member(element) == nullptr;
    if (is_array) guess.count = (size_ - guess.offset) / stride;
    guess.is_speculative = !holds_start;
    const bool is_inside = object.address && guess.offset > 0 && guess.offset + whole <= size_;
    if (is_inside && object.is_pointee && flexible_member(element) == nullptr)
      guess.count = (size_ - guess.offset) / stride;
    return holds_start || is_array || is_inside ? std::optional(guess) : std::nullopt;
  }

  void add_flexible_arrays() {
    for (size_t i = 0, count = objects_.size(); i < count; ++i) {
      const LiveObject object = objects_[i];
      if (const Member* last = object.address ? flexible_member(*object.type) : nullptr)
        objects_.push_back({last->type->bare().element,
                            *object.address + last->offset.floor_bytes(),
                            object.variable + "->" + last->name, object.function, true});
    }
  }

  // A pointer may stand for an array, but not past where another pointer says another type starts.
  static void end_before_others(Guess& guess, const std::vector<Guess>& others) {
    const Type& type = *guess.object.type;
    for (const Guess& other : guess.object.is_pointee ? others : std::vector<Guess>()) {
      const Type& next = *other.object.type;
      if (other.offset > std::max<int64_t>(guess.offset, 0) && next.signature != type.signature &&
          !holds(type, NameQuery(next.name)))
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
    // A variable is surer than a pointer, which may be cast. Of two that hold the buffer, the one
    // that is the buffer.
    std::ranges::stable_sort(guesses, {}, [&](const Guess& guess) {
      return std::tuple(guess.is_speculative,
                        guess.offset != 0 || guess.count * guess.object.type->size != bytes_.size(),
                        guess.object.is_pointee);
    });
    if (!guesses.empty() && !guesses[0].is_speculative) set_tripwires(guesses[0]);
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
      const bool is_leak = weigh(guess);
      const bool is_surest = &guess == guesses.data() && !guess.is_speculative;
      if (is_surest && result_.convictions.empty()) suspect_odd_bits(guess);
      if (is_surest && result_.convictions.empty()) suspect_old_text(guess);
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
    for (const LiveObject& object :
         unexplained_symbols() != 0 ? objects_ : std::vector<LiveObject>()) {
      const Type& type = element_of(*object.type);
      if (!object.address || *object.address - address_ < bytes_.size() || !is_structured(type) ||
          type.size < 4 || type.size > bytes_.size())
        continue;
      const std::optional<uint32_t> phase = scene_.phase_at(*object.address);
      const std::vector<uint8_t> original = scene_.read(*object.address, type.size);
      if (!phase || original.size() != type.size) continue;
      if (const size_t at = as_chars(bytes_).find(as_chars(original));
          at != std::string_view::npos) {
        weigh({{&type, object.address, object.variable, object.function},
               static_cast<int64_t>(at),
               1,
               scene_.storage_of(*object.address),
               *phase});
      }
    }
  }

  void try_copy_of(const Instrumenter::Frame& frame, const FrameSlot& slot, int64_t shift,
                   int64_t seen_at, double cost) {
    const std::optional<uint32_t> phase = frame.poison.phase_at(slot.below_cfa);
    const Type& type = element_of(*slot.type);
    const int64_t into = shift + seen_at - phase.value_or(0);
    if (!phase || !is_structured(type) || into < 0 || into >= static_cast<int64_t>(slot.type->size))
      return;
    const int64_t start =
        *phase + (into / static_cast<int64_t>(type.size) * static_cast<int64_t>(type.size));
    weigh({{&type, std::nullopt, slot.name, slot.function},
           start - shift,
           1,
           "stack",
           start,
           cost,
           true});
  }

  // The phase of a run tells which frame it came from, and so which local, even one that is gone.
  void try_copies_from_frames() {
    const size_t symbols = unexplained_symbols();
    if (symbols == 0) return;
    const double cost = std::log2(symbols) + std::log2(instrumenter_.frames().size() + 1);
    for (size_t tried = 0; const Run& run : evidence_.runs()) {
      if (evidence_.is_explained(run.first + 1) || ++tried > 2000) continue;
      for (const Instrumenter::Frame& frame : instrumenter_.frames()) {
        const auto at = static_cast<int64_t>(run.first + 1);
        if (run.shift + at < frame.poison.phase ||
            run.shift + at >= frame.poison.phase + frame.poison.size)
          continue;
        for (const FrameSlot& slot : Instrumenter::slots_of(frame))
          try_copy_of(frame, slot, run.shift, at, cost);
      }
    }
    // Holes of one or two bytes make no run, but stand out where little else looks like poison.
    if (symbols > 8 || !evidence_.has_few_frames() || !result_.convictions.empty()) return;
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
          try_copy_of(frame, slot, hole - static_cast<int64_t>(at), static_cast<int64_t>(at), cost);
      }
    }
  }

  // With no variable to go by: the one record of the program whose holes are just these runs.
  void try_types_by_their_holes() {
    for (size_t tried = 0; const Run& run : evidence_.runs()) {
      if (evidence_.is_explained(run.first + 1) || run.count < 5 || ++tried > 16) continue;
      std::multimap<std::pair<double, bool>, Guess, std::greater<>> ranked;
      for (const Type* type : padded_records()) {
        for (const BitRange hole : evidence_.holes_of(*type)) {
          const int64_t offset =
              static_cast<int64_t>(run.first) - static_cast<int64_t>(hole.offset.ceil_bytes());
          if (offset < 0 || offset + static_cast<int64_t>(type->size) > size_ ||
              evidence_.hole_bytes(hole, offset).size() != run.count)
            continue;
          const bool is_whole =
              offset % static_cast<int64_t>(type->size) == 0 && bytes_.size() % type->size == 0;
          const bool is_in_place =
              scene_.phase_at(address_ + run.first) == run.shift + static_cast<int64_t>(run.first);
          Guess guess{
              {type},
              offset,
              1,
              run.shift + offset < static_cast<int64_t>(protocol::kHeapPeriod) ? "heap" : "stack",
              run.shift + offset,
              std::log2(poison_.used()) + std::log2(size_),
              true};
          const Reading reading = evidence_.best_reading(guess, offset);
          if (is_whole && is_in_place)
            guess = {{type}, 0, bytes_.size() / type->size, guess.storage, std::nullopt, 0, true};
          if (reading.holes_missed == 0)
            ranked.emplace(std::pair(reading.evidence, is_whole), std::move(guess));
        }
      }
      if (!ranked.empty() && ranked.count(ranked.begin()->first) == 1)
        weigh(ranked.begin()->second);
    }
  }

  const std::vector<const Type*>& padded_records() {
    if (padded_records_) return *padded_records_;
    padded_records_.emplace();
    for (size_t i = 0; i < program_.module_count(); ++i) {
      Module& module = program_.module(i);
      if (is_system_library(module.image.path) || !module.has_types()) continue;
      for (const FoundType& found : module.info->records()) {
        if (!found.type->padding_bits.is_zero() && found.type->size <= bytes_.size() &&
            !place_of(*found.type).file.starts_with("/usr/"))
          padded_records_->push_back(found.type);
      }
    }
    return *padded_records_;
  }

  void report_untyped_runs() {
    Conviction conviction;
    Finding& finding = conviction.finding;
    for (const Run& run : evidence_.runs()) {
      const bool is_in_place =
          scene_.phase_at(address_ + run.first) == run.shift + static_cast<int64_t>(run.first);
      const auto doubt = static_cast<size_t>(evidence_.noise_cost() / 16);
      if (run.count < (is_in_place ? 6 : kUntypedRun) + doubt ||
          evidence_.is_explained(run.first + (run.count / 2)))
        continue;
      const Unset part = untyped_part(bytes_, run.first, run.count);
      if (part.count < 4) continue;
      const bool is_heap = is_in_place && !scene_.is_on_stack(address_);
      conviction.probes.push_back(
          {.offset = static_cast<uint32_t>(part.first),
           .length = static_cast<uint32_t>(part.count),
           .phase =
               is_heap ? 0 : static_cast<uint32_t>(run.shift + static_cast<int64_t>(part.first)),
           .mode = is_heap ? Probe::Mode::kHeap : Probe::Mode::kFixed});
      const ByteView content = bytes_.subspan(part.first, std::min<uint64_t>(part.count, 8));
      UnsetPart found{part.kind, part.name, part.range, {content.begin(), content.end()}};
      if (container_ != nullptr) {
        found.range.offset += Bits::of_bytes(address_ - container_->address.value_or(address_));
        const std::vector<Holder> holders = holders_of(*container_->type, found.range.offset);
        if (!holders.empty() && !holders[0].path.empty()) found.name = "part of " + holders[0].path;
      }
      if (!is_in_place) finding.source.emplace();
      if (finding.parts.size() < 8) finding.parts.push_back(std::move(found));
    }
    if (finding.parts.empty()) return;
    finding.is_leak = true;
    finding.storage = scene_.storage_of(address_);
    if (container_ != nullptr) {
      finding.type = container_->type;
      finding.variable = container_->variable;
      finding.function = container_->function;
    }
    result_.convictions.push_back(std::move(conviction));
  }

  uint64_t address_;
  ByteView bytes_;
  int64_t size_;
  const Scene& scene_;
  Program& program_;
  const Instrumenter& instrumenter_;
  Poison& poison_;
  Evidence evidence_;
  bool is_noisy_;
  std::vector<LiveObject> objects_;
  const LiveObject* container_ = nullptr;
  std::optional<std::vector<const Type*>> padded_records_;
  Judgement result_;
};

}  // namespace

Judgement judge(const Buffer& buffer, const Scene& scene, Program& program,
                const Instrumenter& instrumenter, Poison& poison) {
  return Judge(buffer, scene, program, instrumenter, poison).run();
}

}  // namespace padlens
