#include "verbs/leaks/watcher/evidence.h"

#include <cmath>

#include "model/coverage.h"

namespace padlens {

PoisonEvidence::PoisonEvidence(const Buffer& buffer, const SinkCall& call)
    : address_(buffer.address),
      bytes_(buffer.bytes),
      size_(std::ssize(bytes_)),
      near_misses_(buffer.near_misses),
      call_(call),
      instrumenter_(call.executable().instrumenter),
      poison_(call.executable().poison),
      explained_(bytes_.size()) {
  find_runs();
}

// Of random bytes, about one place in 32 starts a near miss.
double PoisonEvidence::noise_cost() const {
  return std::log2(1 + (32 * static_cast<double>(near_misses_) /
                        static_cast<double>(std::max<int64_t>(size_, 1))));
}

void PoisonEvidence::find_runs() {
  for (size_t at = 0; at + 3 <= bytes_.size(); ++at) {
    const std::optional<uint32_t> phase = poison_.phase_of(bytes_.subspan(at, 3));
    if (!phase) continue;
    size_t count = 3;
    while (at + count < bytes_.size() && bytes_[at + count] == table_at(*phase, count)) ++count;
    runs_.push_back({at, count, int64_t{*phase} - static_cast<int64_t>(at)});
    at += count - 1;
  }
}

const std::vector<BitRange>& PoisonEvidence::holes_of(const Type& type) {
  const auto [entry, is_new] = holes_.try_emplace(&type);
  if (is_new) entry->second = runs_of(Coverage().masks(type).padding, 0, ByteOrder::kLittle);
  return entry->second;
}

ByteView PoisonEvidence::hole_bytes(BitRange hole, int64_t offset) const {
  const int64_t first =
      std::clamp<int64_t>(offset + static_cast<int64_t>(hole.offset.ceil_bytes()), 0, size_);
  const int64_t end =
      std::clamp<int64_t>(offset + static_cast<int64_t>(hole.end().floor_bytes()), first, size_);
  return bytes_.subspan(first, end - first);
}

Reading PoisonEvidence::read(const Type& type, int64_t offset, const Source& source) {
  const int64_t first = std::max<int64_t>(offset, 0);
  const int64_t end = std::min(offset + static_cast<int64_t>(type.size), size_);
  Reading reading{offset, source};
  if (first >= end) return reading;
  std::vector<bool> matches(end - first);
  for (int64_t at = first; at < end; ++at)
    matches[at - first] = !explained_[at] && poison_.is_symbol(bytes_[at]) &&
                          bytes_[at] == table_at(source.shift + source.anchor, at - source.anchor);
  if (std::ranges::count(matches, true) == 0) return reading;
  reading.parts = unset_parts(type, first - offset, bytes_.subspan(first, end - first), matches);
  uint64_t idle_bytes = 0;
  uint64_t data_bytes = 0;
  for (const Unset& part : reading.parts)
    (part.holds_no_data || part.kind == UnsetKind::kUnionTail ? idle_bytes : data_bytes) +=
        part.count;
  // Data that matches in a byte or two is only worth mention beside proof.
  const double all = (8.0 * static_cast<double>(idle_bytes + data_bytes)) - source.cost;
  if (all < kProofOfData + 2)
    std::erase_if(reading.parts, [](const Unset& part) {
      return part.kind == UnsetKind::kMember && part.count < 4;
    });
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

const std::vector<int64_t>& PoisonEvidence::phases_of_locals(const Type& type) {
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

// Trying the locals of every frame means reading all their types, which a large program cannot
// afford.
bool PoisonEvidence::has_few_frames() const {
  constexpr size_t kFewFrames = 400;
  return instrumenter_.frames().size() <= kFewFrames;
}

Reading PoisonEvidence::best_reading(const Guess& guess, int64_t offset) {
  const Type& type = *guess.object.type;
  if (guess.origin)
    return read(type, offset,
                {*guess.origin - guess.offset, guess.cost + noise_cost(), Probe::Mode::kFixed,
                 guess.offset});
  std::vector<Source> sources;
  const int64_t first = std::max<int64_t>(offset, 0);
  if (const auto phase = call_.phase_at(address_ + first)) {
    sources.push_back({*phase - first, guess.cost, Probe::Mode::kAdvancing, first, true});
  }
  const std::vector<int64_t>& locals = phases_of_locals(type);
  for (const int64_t phase : locals)
    sources.push_back(
        {phase - offset, guess.cost + std::log2(locals.size() + 1), Probe::Mode::kFixed, offset});
  auto run = std::ranges::lower_bound(runs_, first, {}, [](const Run& known) {
    return static_cast<int64_t>(known.first + known.count);
  });
  // An element with more runs than this is proved by any of the first.
  constexpr int kMostRunsTried = 16;
  for (int tried = 0; run != runs_.end() &&
                      static_cast<int64_t>(run->first) < offset + static_cast<int64_t>(type.size) &&
                      tried < kMostRunsTried;
       ++run, ++tried) {
    sources.push_back({run->shift, guess.cost + std::log2(poison_.used()), Probe::Mode::kAnyRun,
                       static_cast<int64_t>(run->first)});
  }
  Reading best{offset};
  for (const Source& source : sources) {
    if (Reading next = read(type, offset, source); next.evidence > best.evidence)
      best = std::move(next);
  }
  return best;
}

bool PoisonEvidence::has_random_padding(const Type& type, const Reading& reading) {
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

std::vector<Reading> PoisonEvidence::readings_of(const Guess& guess, bool& is_noisy) {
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

Probe PoisonEvidence::probe_for(const Guess& guess, const Reading& reading,
                                const Unset& part) const {
  const auto at = static_cast<uint32_t>(reading.offset + static_cast<int64_t>(part.first));
  Probe probe{.offset = at,
              .length = static_cast<uint32_t>(part.count),
              .phase = static_cast<uint32_t>(phase_at(reading.source, at)),
              .mode = reading.source.mode};
  if (probe.mode == Probe::Mode::kAnyRun && part.count < (part.holds_no_data ? 5 : 8))
    probe.mode = Probe::Mode::kFixed;
  // The next buffer may be another element of the block, with another part of its window.
  if (reading.source.is_in_place && !call_.is_on_stack(address_)) {
    const bool is_first =
        guess.count == 1 &&
        call_.block_at(address_).value_or(SinkCall::HeapBlock()).start == address_;
    probe.mode = is_first || (!part.holds_no_data && part.count < 8) ? Probe::Mode::kFixed
                                                                     : Probe::Mode::kAnyRun;
  }
  if (probe.mode == Probe::Mode::kAnyRun) probe.phase = 0;
  if (guess.count > 1) probe.stride = guess.object.type->size;
  // Copies may stand anywhere in a buffer, and six bytes of a hole are safe to look for
  // everywhere.
  if (guess.origin && part.count >= 6 && part.kind == UnsetKind::kPadding)
    probe = {.length = probe.length, .stride = 1, .phase = probe.phase};
  return probe;
}

void PoisonEvidence::add_probes(const Guess& guess, const Reading& reading,
                                std::vector<Probe>& probes) {
  for (const Unset& part : reading.parts) {
    const Probe probe = probe_for(guess, reading, part);
    const size_t at = reading.offset + part.first;
    explain(at, part.count);
    const auto covers = [&](const Probe& known) {
      return known.length == probe.length && known.stride != 0 && at >= known.offset &&
             (at - known.offset) % known.stride == 0 &&
             known.matches(poison_.shared(), bytes_.data(), at);
    };
    // A short probe on data would count chance matches.
    if ((part.holds_no_data || part.count >= 4) && std::ranges::none_of(probes, covers))
      probes.push_back(probe);
  }
}

}  // namespace padlens
