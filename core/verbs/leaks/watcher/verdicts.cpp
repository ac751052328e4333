#include "verbs/leaks/watcher/verdicts.h"

#include <cmath>
#include <ranges>

#include "model/holders.h"
#include "value/residue.h"

namespace padlens {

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
  probed.phase = evidence_.phase_at(
      strongest.source, strongest.offset + static_cast<int64_t>(strongest.parts.front().first));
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
  if (!reading.parts.empty())
    result_.findings.push_back({.finding = describe(guess, reading), .phase = *phase});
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

// A variable that holds the buffer names it. A pointer may have been cast, so it gives no type.
Finding Verdicts::describe_untyped(const Proof& proof) const {
  Finding finding{.is_leak = proof.is_certain, .storage = call_.storage_of(address_)};
  if (container_ != nullptr) {
    finding.type = container_->is_pointee ? nullptr : container_->type;
    finding.variable = container_->variable;
    finding.is_pointee = container_->is_pointee;
    finding.function = container_->function;
  }
  if (finding.storage == Storage::kStack && (container_ == nullptr || finding.is_pointee))
    finding.function = call_.function_holding(address_);
  return finding;
}

void Verdicts::report_untyped(const Proof& proof) {
  constexpr size_t kMostParts = 8;
  // A hole this long is safe to look for at every offset of later buffers.
  constexpr size_t kTelling = 6;
  const Poison& poison = call_.executable().poison;
  const int64_t phase = proof.holes.front().phase;
  // More of what a finding has shown already is no new one.
  auto probed = std::ranges::find_if(result_.findings, [&](const ProbedFinding& known) {
    return known.finding.is_leak && poison.window_at(known.phase) == poison.window_at(phase);
  });
  const auto is_open = [&](const Proof::Hole& hole) {
    return !evidence_.is_explained(hole.first + (hole.count / 2));
  };
  if (std::ranges::none_of(proof.holes, is_open)) return;
  if (probed == result_.findings.end())
    probed = result_.findings.insert(probed, {.finding = describe_untyped(proof), .phase = phase});
  Finding& finding = probed->finding;
  const bool is_untyped = finding.parts.empty() || finding.parts.front().kind == UnsetKind::kBytes;
  for (const Proof::Hole& hole :
       proof.holes | std::views::filter(is_open) | std::views::take(kMostParts)) {
    Probe probe{
        .offset = static_cast<uint32_t>(hole.first),
        .length = static_cast<uint32_t>(std::min<size_t>(hole.count, protocol::kSmallWindow)),
        .phase = static_cast<uint32_t>(hole.phase)};
    if (probed->probes.empty() && hole.count >= kTelling)
      probe = {.length = probe.length, .stride = 1, .phase = probe.phase};
    if (probed->probes.size() < kMostParts) probed->probes.push_back(probe);
    if (!is_untyped || finding.parts.size() == kMostParts) continue;
    const Unset part = untyped_part(bytes_, hole.first, hole.count);
    const ByteView content = bytes_.subspan(part.first, std::min<uint64_t>(part.count, 8));
    UnsetPart found{part.kind, part.name, part.range, {content.begin(), content.end()}};
    if (finding.type != nullptr) {
      found.range.offset += Bits::of_bytes(address_ - container_->address.value_or(address_));
      const std::vector<Holder> holders = holders_of(*finding.type, found.range.offset);
      if (!holders.empty() && !holders[0].path.empty()) found.name = "part of " + holders[0].path;
    }
    finding.parts.push_back(std::move(found));
  }
}

}  // namespace padlens
