#include "verbs/leaks/watcher/verdicts.h"

#include <cmath>

#include "model/holders.h"
#include "value/residue.h"

namespace padlens {
namespace {

// With no type to say where holes are, a run must be too long for chance at any offset of any
// buffer. Three bytes go to finding its phase, unless it lies where that phase was laid.
constexpr size_t kUntypedRunInPlace = 6;
constexpr size_t kUntypedRun = kUntypedRunInPlace + 3;

}  // namespace

Finding Verdicts::describe(const Guess& guess, const Reading& reading) const {
  const Type& type = *guess.object.type;
  Finding finding{.type = &type,
                  .variable = guess.object.variable,
                  .is_pointee = guess.object.is_pointee,
                  .function = guess.object.function,
                  .storage = guess.storage};
  if (finding.is_pointee && finding.storage == Storage::kStack && !guess.origin)
    finding.function = call_.function_holding(address_);
  if (guess.origin)
    finding.copied_into = container_ != nullptr ? container_->variable : "a byte buffer";
  if (reading.offset >= 0 &&
      reading.offset + static_cast<int64_t>(type.size) <= std::ssize(bytes_)) {
    finding.bytes.assign(bytes_.begin() + reading.offset,
                         bytes_.begin() + reading.offset + static_cast<int64_t>(type.size));
  }
  if (!guess.origin &&
      (reading.source.mode == Probe::Mode::kFixed || reading.source.mode == Probe::Mode::kAnyRun) &&
      reading.evidence > 0) {
    const int64_t phase =
        reading.source.shift + reading.offset + static_cast<int64_t>(reading.parts.front().first);
    const std::vector<Instrumenter::Local> locals = instrumenter_.locals_with_phase(phase);
    finding.source = locals.empty() ? FrameSlot() : *locals.front().slot;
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

bool Verdicts::weigh(const Guess& guess) {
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
  // Given enough random data, some of it will resemble the copy of some record.
  if (!is_leak && guess.is_speculative && evidence_.noise_cost() > kSuspicion) return false;
  ProbedFinding probed{describe(guess, strongest)};
  probed.finding.is_leak = is_leak;
  for (const Reading& reading : readings) {
    if (reading.evidence >= needed(reading)) evidence_.add_probes(guess, reading, probed.probes);
  }
  result_.findings.push_back(std::move(probed));
  return is_leak;
}

void Verdicts::suspect_odd_bits(const Guess& guess) {
  const Type& type = *guess.object.type;
  const std::optional<uint32_t> phase =
      guess.offset == 0 && bytes_.size() >= type.size ? call_.phase_at(address_) : std::nullopt;
  Reading reading;
  if (!phase || is_noisy_) return;
  for (const BitRange hole : evidence_.holes_of(type)) {
    const uint64_t byte = hole.first_byte();
    const uint8_t bits = bits_in_byte(hole, byte, ByteOrder::kLittle);
    if (!evidence_.hole_bytes(hole, 0).empty() || bits < 0x80 ||
        ((bytes_[byte] ^ evidence_.table_at(*phase, static_cast<int64_t>(byte))) & bits) != 0)
      return;
    reading.parts.push_back(
        {UnsetKind::kPadding, holders_of(type, hole.offset).front().text(), byte, 1, hole});
  }
  if (!reading.parts.empty()) result_.findings.push_back({describe(guess, reading)});
}

void Verdicts::suspect_old_text(const Guess& guess) {
  // Half of all random bytes have their top bit set, and a few in a row often look like text.
  const auto is_high = [](uint8_t byte) { return byte >= 0x80 && byte != 0xff; };
  if (3 * std::ranges::count_if(bytes_, is_high) > std::ssize(bytes_)) return;
  const Type& type = *guess.object.type;
  Reading reading{guess.offset};
  for (const BitRange hole : evidence_.holes_of(type)) {
    const ByteView content = evidence_.hole_bytes(hole, guess.offset);
    if (content.size() != hole.bytes_touched() || hole.offset >= flexible_start(type)) continue;
    const Mask whole(content.size());
    if (classify_residue({content, whole}, hole, *type.target, {}, nullptr).kind ==
        Residue::Kind::kText)
      reading.parts.push_back({UnsetKind::kOldText, holders_of(type, hole.offset).front().text(),
                               hole.first_byte(), content.size(), hole});
  }
  if (!reading.parts.empty()) result_.findings.push_back({describe(guess, reading)});
}

void Verdicts::set_tripwires(const Guess& guess) {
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

void Verdicts::report_untyped_runs() {
  ProbedFinding probed;
  Finding& finding = probed.finding;
  for (const Run& run : evidence_.runs()) {
    const bool is_in_place =
        call_.phase_at(address_ + run.first) == run.shift + static_cast<int64_t>(run.first);
    const auto doubt = static_cast<size_t>(evidence_.noise_cost() / 16);
    if (run.count < (is_in_place ? kUntypedRunInPlace : kUntypedRun) + doubt ||
        evidence_.is_explained(run.first + (run.count / 2)))
      continue;
    const Unset part = untyped_part(bytes_, run.first, run.count);
    if (part.count < 4) continue;
    const bool is_heap = is_in_place && !call_.is_on_stack(address_);
    probed.probes.push_back(
        {.offset = static_cast<uint32_t>(part.first),
         .length = static_cast<uint32_t>(part.count),
         .phase = is_heap ? 0 : static_cast<uint32_t>(run.shift + static_cast<int64_t>(part.first)),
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
  finding.storage = call_.storage_of(address_);
  if (container_ != nullptr) {
    finding.type = container_->type;
    finding.variable = container_->variable;
    finding.is_pointee = container_->is_pointee;
    finding.function = container_->function;
  }
  if (finding.storage == Storage::kStack && (container_ == nullptr || finding.is_pointee))
    finding.function = call_.function_holding(address_);
  result_.findings.push_back(std::move(probed));
}

}  // namespace padlens
