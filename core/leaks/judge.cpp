#include "leaks/judge.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/member_path.h"
#include "analysis/residue.h"

namespace padlens {
namespace {

using protocol::Probe;

// Bits of evidence needed. One byte that holds just what was laid there gives eight.
constexpr double kProofInPlace = 5.5;
constexpr double kProofOfCopy = 16;
constexpr double kProofAmidNoise = 22;
constexpr double kProofOfData = 30;
constexpr double kSuspicion = 3;
constexpr size_t kUntypedRun = 9;
constexpr size_t kLargestObject = 1 << 20;

// Bytes that follow one another as in the table. `shift` is their phase less their offset.
struct Run {
  size_t first;
  size_t count;
  int64_t shift;
};

struct Guess {
  LiveObject object;   // Its type is that of one element.
  int64_t offset = 0;  // Of the first element, from the start of the buffer.
  uint64_t count = 1;
  std::string storage;
  // Of a copy: the phase of its first byte, and how many bits it took to choose this origin.
  std::optional<int64_t> origin;
  double cost = 0;
  // Nothing but the poison says that such an object is there, so all its holes must agree.
  bool is_speculative = false;
};

// The poison that an element is taken to hold: the table from `shift` plus the offset on.
struct Source {
  int64_t shift;
  double cost;
  Probe::Mode mode;
};

struct Reading {
  int64_t offset = 0;
  Source source{};
  std::vector<Unset> parts;
  double evidence = -1;
  size_t holes_missed = 0;
};

const Type& element_of(const Type& type) {
  if (type.is(Kind::kArray) && type.bare().element->size > 1)
    return element_of(*type.bare().element);
  return type.kind == Kind::kAlias && !type.is_typedef ? element_of(*type.element) : type;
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
        explained_(bytes_.size()),
        is_noisy_(buffer.had_random_padding) {}

  Judgement run() {
    find_runs();
    objects_ = scene_.objects_near(address_);
    try_objects_in_place();
    try_copies_of_live_objects();
    try_copies_from_frames();
    try_types_by_their_holes();
    report_untyped_runs();
    return std::move(result_);
  }

 private:
  void find_runs() {
    for (size_t at = 0; at + 3 <= bytes_.size(); ++at) {
      const std::optional<uint32_t> phase = poison_.phase_of(bytes_.subspan(at, 3));
      if (!phase) continue;
      size_t count = 3;
      while (at + count < bytes_.size() && bytes_[at + count] == table_at(*phase, count)) ++count;
      runs_.push_back({at, count, int64_t{*phase} - static_cast<int64_t>(at)});
      at += count - 1;
    }
  }

  // Heap poison wraps around; a frame's does not.
  uint8_t table_at(int64_t phase, int64_t ahead) const {
    constexpr auto kPeriod = static_cast<int64_t>(protocol::kHeapPeriod);
    return poison_.at(phase < kPeriod ? (((phase + ahead) % kPeriod) + kPeriod) % kPeriod
                                      : phase + ahead);
  }

  const std::vector<BitRange>& holes_of(const Type& type) {
    const auto [entry, is_new] = holes_.try_emplace(&type);
    if (is_new) entry->second = runs_of(Coverage().masks(type).padding, 0, ByteOrder::kLittle);
    return entry->second;
  }

  // The whole bytes of a hole that lie in the buffer.
  ByteView hole_bytes(BitRange hole, int64_t offset) const {
    const int64_t first =
        std::clamp<int64_t>(offset + static_cast<int64_t>(hole.offset.ceil_bytes()), 0, size_);
    const int64_t end =
        std::clamp<int64_t>(offset + static_cast<int64_t>(hole.end().floor_bytes()), first, size_);
    return bytes_.subspan(first, end - first);
  }

  Reading read(const Type& type, int64_t offset, const Source& source) {
    const int64_t first = std::max<int64_t>(offset, 0);
    const int64_t end = std::min(offset + static_cast<int64_t>(type.size), size_);
    Reading reading{offset, source};
    if (first >= end) return reading;
    std::vector<bool> matches(end - first);
    for (int64_t at = first; at < end; ++at)
      matches[at - first] =
          !explained_[at] && bytes_[at] == table_at(source.shift + first, at - first);
    if (std::ranges::count(matches, true) == 0) return reading;
    reading.parts = unset_parts(type, first - offset, bytes_.subspan(first, end - first), matches);
    uint64_t idle_bytes = 0;
    uint64_t data_bytes = 0;
    for (const Unset& part : reading.parts)
      (part.holds_no_data || part.kind == "union tail" ? idle_bytes : data_bytes) += part.count;
    // Data that matches in a byte or two is only worth mention beside proof.
    const double all = (8.0 * static_cast<double>(idle_bytes + data_bytes)) - source.cost;
    if (all < kProofOfData + 2)
      std::erase_if(reading.parts,
                    [](const Unset& part) { return part.kind == "member" && part.count < 4; });
    const bool is_only_data = std::ranges::none_of(reading.parts, &Unset::holds_no_data);
    reading.evidence =
        reading.parts.empty() ? -1
        : !is_only_data       ? std::max(all * static_cast<double>(all >= kProofOfData),
                                         (8.0 * static_cast<double>(idle_bytes)) - source.cost)
        : all >= (data_bytes == 0 ? kProofOfCopy : kProofOfData) ? all
                                                                 : std::min(all, kSuspicion);
    for (const BitRange hole : holes_of(type)) {
      const ByteView content = hole_bytes(hole, offset);
      if (!content.empty() && !matches[content.data() - bytes_.data() - first])
        ++reading.holes_missed;
    }
    return reading;
  }

  // A local of the same type may have been assigned to this object, holes and all.
  const std::vector<int64_t>& phases_of_locals(const Type& type) {
    const auto [entry, is_new] = local_phases_.try_emplace(type.signature);
    for (size_t i = 0; is_new && i < instrumenter_.frames().size() && has_few_frames(); ++i) {
      const Instrumenter::Frame& frame = instrumenter_.frames()[i];
      for (const FrameSlot& slot : Instrumenter::slots_of(frame)) {
        if (const auto phase = frame.poison.phase_at(slot.below_cfa);
            phase && slot.type->signature == type.signature)
          entry->second.push_back(*phase);
      }
    }
    return entry->second;
  }

  bool has_few_frames() const { return instrumenter_.frames().size() <= 400; }

  Reading best_reading(const Guess& guess, int64_t offset) {
    const Type& type = *guess.object.type;
    if (guess.origin)
      return read(type, offset, {*guess.origin - guess.offset, guess.cost, Probe::Mode::kFixed});
    std::vector<Source> sources;
    const int64_t first = std::max<int64_t>(offset, 0);
    if (const auto phase = scene_.phase_at(address_ + first)) {
      sources.push_back(
          {*phase - first, guess.cost,
           scene_.is_on_stack(address_) ? Probe::Mode::kAdvancing : Probe::Mode::kHeap});
    }
    const std::vector<int64_t>& locals = phases_of_locals(type);
    for (const int64_t phase : locals)
      sources.push_back(
          {phase - offset, guess.cost + std::log2(locals.size() + 1), Probe::Mode::kFixed});
    auto run = std::ranges::lower_bound(runs_, first, {}, [](const Run& known) {
      return static_cast<int64_t>(known.first + known.count);
    });
    for (int tried = 0;
         run != runs_.end() &&
         static_cast<int64_t>(run->first) < offset + static_cast<int64_t>(type.size) && tried < 16;
         ++run, ++tried) {
      sources.push_back({run->shift, guess.cost + std::log2(poison_.used()), Probe::Mode::kAnyRun});
    }
    Reading best{offset};
    for (const Source& source : sources) {
      if (Reading next = read(type, offset, source); next.evidence > best.evidence)
        best = std::move(next);
    }
    return best;
  }

  bool has_random_padding(const Type& type, const Reading& reading) {
    return std::ranges::any_of(holes_of(type), [&](BitRange hole) {
      const ByteView content = hole_bytes(hole, reading.offset);
      const auto is_unset = [&](const Unset& part) { return part.range.overlaps(hole); };
      const auto is_fill = [&](uint8_t byte) {
        return byte == content[0] && (byte == 0 || (byte >= 0x80 && !poison_.is_symbol(byte)));
      };
      const bool is_other_poison = content.size() >= 3 && poison_.phase_of(content.first(3));
      return !std::ranges::all_of(content, is_fill) &&
             std::ranges::none_of(reading.parts, is_unset) && !is_other_poison;
    });
  }

  std::vector<Reading> readings_of(const Guess& guess, bool& is_noisy) {
    std::vector<Reading> readings;
    const auto stride = static_cast<int64_t>(guess.object.type->size);
    for (uint64_t index = guess.offset < 0 ? -guess.offset / stride : 0; index < guess.count;
         ++index) {
      const int64_t offset = guess.offset + (static_cast<int64_t>(index) * stride);
      if (offset >= size_) break;
      Reading reading = best_reading(guess, offset);
      is_noisy |= has_random_padding(*guess.object.type, reading);
      if (reading.evidence >= kSuspicion && !(guess.is_speculative && reading.holes_missed != 0))
        readings.push_back(std::move(reading));
    }
    return readings;
  }

  Probe probe_for(const Guess& guess, const Reading& reading, const Unset& part) const {
    const auto at = static_cast<uint32_t>(reading.offset + static_cast<int64_t>(part.first));
    Probe probe{.offset = at,
                .length = static_cast<uint32_t>(part.count),
                .phase = static_cast<uint32_t>(reading.source.shift + at),
                .mode = reading.source.mode};
    if (probe.mode == Probe::Mode::kAnyRun && part.count < (part.holds_no_data ? 5 : 8))
      probe.mode = Probe::Mode::kFixed;
    if (probe.mode == Probe::Mode::kAnyRun || probe.mode == Probe::Mode::kHeap) probe.phase = 0;
    if (guess.count > 1) probe.stride = guess.object.type->size;
    // Copies may stand anywhere in a buffer, and six bytes of a hole are safe to look for
    // everywhere.
    if (guess.origin && part.count >= 6 && part.kind == "padding")
      probe = {.length = probe.length, .stride = 1, .phase = probe.phase};
    if (part.first > 0)
      probe.bits_before = bits_in_byte(part.range, part.first - 1, ByteOrder::kLittle);
    probe.bits_after = bits_in_byte(part.range, part.first + part.count, ByteOrder::kLittle);
    return probe;
  }

  void add_probes(const Guess& guess, const Reading& reading, std::vector<Probe>& probes) {
    for (const Unset& part : reading.parts) {
      const Probe probe = probe_for(guess, reading, part);
      const size_t at = reading.offset + part.first;
      std::fill_n(explained_.begin() + static_cast<ptrdiff_t>(at), part.count, true);
      const auto covers = [&](const Probe& known) {
        return known.length == probe.length && known.stride != 0 && at >= known.offset &&
               (at - known.offset) % known.stride == 0 &&
               known.matches(poison_.shared(), bytes_.data(), address_, at);
      };
      // A short probe on data would one day match data.
      if ((part.holds_no_data || part.count >= 4) && std::ranges::none_of(probes, covers))
        probes.push_back(probe);
    }
  }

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
    const std::vector<Reading> readings = readings_of(guess, is_noisy);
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
      if (reading.evidence >= needed(reading)) add_probes(guess, reading, conviction.probes);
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
    for (const BitRange hole : phase && !is_noisy_ ? holes_of(type) : std::vector<BitRange>()) {
      const uint64_t byte = hole.first_byte();
      const uint8_t bits = bits_in_byte(hole, byte, ByteOrder::kLittle);
      if (!hole_bytes(hole, 0).empty() || bits < 0x80 ||
          ((bytes_[byte] ^ table_at(*phase, static_cast<int64_t>(byte))) & bits) != 0 ||
          (bytes_[byte] & bits) == bits)
        return;
      reading.parts.push_back(
          {"padding", holders_of(type, hole.offset).front().text(), byte, 1, hole});
    }
    if (!reading.parts.empty()) result_.convictions.push_back({describe(guess, reading)});
  }

  void set_tripwires(const Guess& guess) {
    constexpr size_t kMostTripwires = 12;
    const Type& type = *guess.object.type;
    const auto stride = static_cast<int64_t>(type.size);
    for (const BitRange hole : holes_of(type)) {
      const ByteView content = hole_bytes(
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
                          flexible_start(element) == element.bits();
    if (is_array) guess.count = (size_ - guess.offset) / stride;
    guess.is_speculative = !holds_start;
    const bool is_inside = object.address && guess.offset > 0 && guess.offset + whole <= size_;
    return holds_start || is_array || is_inside ? std::optional(guess) : std::nullopt;
  }

  void try_objects_in_place() {
    std::vector<Guess> guesses;
    for (const LiveObject& object : objects_) {
      if (auto guess = guess_in_place(object)) guesses.push_back(std::move(*guess));
    }
    // A variable is surer than a pointer, which may be cast. Of two that hold the buffer, the one
    // that is the buffer.
    std::ranges::stable_sort(guesses, {}, [&](const Guess& guess) {
      return std::tuple(guess.is_speculative,
                        guess.offset != 0 || guess.count * guess.object.type->size != bytes_.size(),
                        guess.object.is_pointee);
    });
    if (!guesses.empty() && !guesses[0].is_speculative) set_tripwires(guesses[0]);
    std::set<std::pair<uint64_t, int64_t>> tried;
    for (const Guess& guess : guesses) {
      const auto stride = static_cast<int64_t>(guess.object.type->size);
      if (!tried
               .emplace(guess.object.type->signature,
                        guess.count > 1 ? guess.offset % stride : guess.offset)
               .second)
        continue;
      if (weigh(guess)) return;
      if (&guess == guesses.data() && !guess.is_speculative && result_.convictions.empty())
        suspect_odd_bits(guess);
      // Another view of the same bytes could take data for padding.
      if (!guess.is_speculative && !guess.object.is_pointee) return;
    }
  }

  size_t unexplained_symbols() const {
    size_t count = 0;
    for (size_t at = 0; at < bytes_.size(); ++at)
      count += !explained_[at] && poison_.is_symbol(bytes_[at]) ? 1 : 0;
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
    for (size_t tried = 0; const Run& run : runs_) {
      if (explained_[run.first + 1] || ++tried > 2000) continue;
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
    if (symbols > 8 || !has_few_frames() || !result_.convictions.empty()) return;
    for (const Instrumenter::Frame& frame : instrumenter_.frames()) {
      for (const FrameSlot& slot : Instrumenter::slots_of(frame)) {
        const std::optional<uint32_t> phase = frame.poison.phase_at(slot.below_cfa);
        if (!phase || slot.type->size > bytes_.size() || holes_of(*slot.type).empty()) continue;
        const int64_t hole =
            *phase + static_cast<int64_t>(holes_of(*slot.type).front().offset.ceil_bytes());
        const size_t at = as_chars(bytes_).find(static_cast<char>(poison_.at(hole)));
        if (at != std::string_view::npos)
          try_copy_of(frame, slot, hole - static_cast<int64_t>(at), static_cast<int64_t>(at), cost);
      }
    }
  }

  // With no variable to go by: the one record of the program whose holes are just these runs.
  void try_types_by_their_holes() {
    for (size_t tried = 0; const Run& run : runs_) {
      if (explained_[run.first + 1] || run.count < 5 || ++tried > 16) continue;
      std::multimap<std::pair<double, bool>, Guess, std::greater<>> ranked;
      for (const Type* type : padded_records()) {
        for (const BitRange hole : holes_of(*type)) {
          const int64_t offset =
              static_cast<int64_t>(run.first) - static_cast<int64_t>(hole.offset.ceil_bytes());
          if (offset < 0 || offset + static_cast<int64_t>(type->size) > size_ ||
              hole_bytes(hole, offset).size() != run.count)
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
          const Reading reading = best_reading(guess, offset);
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
    for (const Run& run : runs_) {
      const bool is_in_place =
          scene_.phase_at(address_ + run.first) == run.shift + static_cast<int64_t>(run.first);
      if (run.count < (is_in_place ? 6 : kUntypedRun) || explained_[run.first + (run.count / 2)])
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
  std::vector<bool> explained_;
  bool is_noisy_;
  std::vector<Run> runs_;
  std::vector<LiveObject> objects_;
  const LiveObject* container_ = nullptr;
  std::map<const Type*, std::vector<BitRange>> holes_;
  std::map<uint64_t, std::vector<int64_t>> local_phases_;
  std::optional<std::vector<const Type*>> padded_records_;
  Judgement result_;
};

}  // namespace

Judgement judge(const Buffer& buffer, const Scene& scene, Program& program,
                const Instrumenter& instrumenter, Poison& poison) {
  return Judge(buffer, scene, program, instrumenter, poison).run();
}

}  // namespace padlens
