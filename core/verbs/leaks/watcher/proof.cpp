#include "verbs/leaks/watcher/proof.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>

namespace padlens {
namespace {

constexpr double kMatch = 6.4;
constexpr double kMismatch = -2;
constexpr double kSymbolBits = 6.8;
constexpr double kNeededInPlace = 18;
constexpr double kNeededOfCopy = 22;
// Few values are repeated, so all that an executable has sent can be counted as tries.
constexpr double kNeededOfRepeats = 13;
constexpr double kSuspicionOfRepeats = 8;
constexpr size_t kLeastRepeats = 8;

class Prover {
 public:
  Prover(const Buffer& buffer, const SinkCall& call, const PoisonEvidence& evidence)
      : address_(buffer.address),
        bytes_(buffer.bytes),
        call_(call),
        evidence_(evidence),
        poison_(call.executable().poison),
        is_open_(bytes_.size()) {
    for (size_t at = 0; at < bytes_.size(); ++at)
      is_open_[at] = poison_.is_symbol(bytes_[at]) && !evidence.is_explained(at);
  }

  std::vector<Proof> run() {
    prove_in_place();
    prove_copies();
    prove_repeats();
    return std::move(proofs_);
  }

 private:
  struct Stretch {
    size_t first = 0;
    size_t end = 0;
    double score = 0;
    size_t mismatches = 0;
  };

  size_t open_count() const { return std::ranges::count(is_open_, true); }
  bool matches(size_t at, int64_t phase, size_t anchor) const {
    return bytes_[at] == evidence_.table_at(phase, static_cast<int64_t>(at - anchor));
  }

  // The best one from `anchor` on. Unless it `may_start_later`, it ends where its score is used up.
  Stretch best_stretch(int64_t phase, size_t anchor, bool may_start_later) const {
    constexpr double kGreatestFall = 24;
    Stretch best;
    Stretch now{anchor};
    for (size_t at = anchor; at < bytes_.size(); ++at) {
      if (!is_open_[at]) continue;
      const bool is_match = matches(at, phase, anchor);
      now.score += is_match ? kMatch : kMismatch;
      now.mismatches += is_match ? 0 : 1;
      now.end = at + 1;
      if (now.score > best.score) best = now;
      if (!may_start_later && now.score < best.score - kGreatestFall) break;
      if (may_start_later && now.score <= 0) now = {at + 1};
    }
    return best;
  }

  // Among other symbols, a short match inside a stretch may be chance.
  void accept(const Stretch& stretch, int64_t phase, size_t anchor) {
    constexpr size_t kTellingAmidNoise = 3;
    Proof proof;
    for (size_t at = stretch.first; at < stretch.end; ++at) {
      const size_t first = at;
      for (; at < stretch.end && is_open_[at] && matches(at, phase, anchor); ++at)
        is_open_[at] = false;
      if (at - first >=
          (stretch.mismatches * 16 > stretch.end - stretch.first ? kTellingAmidNoise : 1))
        proof.holes.push_back(
            {first, at - first, poison_.ahead(phase, static_cast<int64_t>(first - anchor))});
    }
    if (!proof.holes.empty()) proofs_.push_back(std::move(proof));
  }

  void prove_in_place() {
    const size_t open = open_count();
    const std::optional<uint32_t> phase = open != 0 ? call_.phase_at(address_) : std::nullopt;
    if (!phase) return;
    const Stretch stretch = best_stretch(*phase, 0, true);
    const double other_starts = std::max(0.0, static_cast<double>(open) - (stretch.score / kMatch));
    if (stretch.score - std::log2(1 + other_starts) - evidence_.noise_cost() >= kNeededInPlace)
      accept(stretch, *phase, 0);
  }

  // The bits that it takes to name a phase: whether it is a frame's, and then which of those.
  double cost_of(int64_t phase) const {
    const Poison::Window* window = poison_.window_at(phase);
    const bool is_heap = window != nullptr && window->site != 0;
    return 1 + std::log2(is_heap ? poison_.used() - poison_.used_by_frames()
                                 : poison_.used_by_frames());
  }

  void prove_copies() {
    size_t starts = 1 + open_count();
    std::set<int64_t> phases;
    // Equal runs are one try.
    for (const Run& run : evidence_.runs()) {
      if (!is_open_[run.first + 1]) continue;
      starts -= std::min(starts - 1, run.count);
      phases.insert(run.shift + static_cast<int64_t>(run.first));
    }
    const double cost = std::log2(starts + phases.size()) + evidence_.noise_cost();
    for (const Run& run : evidence_.runs()) {
      if (!is_open_[run.first + 1]) continue;
      const int64_t phase = run.shift + static_cast<int64_t>(run.first);
      const Stretch stretch = best_stretch(phase, run.first, false);
      if (stretch.score - cost - cost_of(phase) >= kNeededOfCopy) accept(stretch, phase, run.first);
    }
  }

  // Copies of one short hole all hold the same bytes, so a thousand prove no more than one. But the
  // Nth row of symbols that is repeated so is charged 2 log N bits, and those chances have a sum.
  void prove_repeats() {
    absl::flat_hash_map<std::string_view, std::vector<size_t>> rows;
    for (size_t at = 0; at < bytes_.size(); ++at) {
      const size_t first = at;
      while (at < bytes_.size() && is_open_[at]) ++at;
      if (at - first >= 3) rows[as_chars(bytes_.subspan(first, at - first))].push_back(first);
    }
    absl::erase_if(rows, [](const auto& row) { return row.second.size() < kLeastRepeats; });
    std::set<std::string>& tried = call_.executable().repeated_rows;
    for (const auto& [row, places] : rows) tried.emplace(row);
    for (const auto& [row, places] : rows) {
      const ByteView bytes = bytes_.subspan(places.front(), row.size());
      const std::optional<uint32_t> phase = poison_.phase_of(bytes);
      const Poison::Window* window = phase ? poison_.window_at(*phase) : nullptr;
      if (window == nullptr || poison_.shared().run_at(bytes.data(), bytes.size()) != bytes.size())
        continue;
      // A hole ends where something is aligned, as only one phase in four does.
      const bool ends_aligned = (*phase - window->phase + bytes.size()) % 4 == 0;
      const double score = (kSymbolBits * static_cast<double>(bytes.size())) +
                           (ends_aligned ? 2 : -2) - cost_of(*phase) -
                           (2 * std::log2(tried.size()));
      if (score < kSuspicionOfRepeats) continue;
      Proof& proof = proofs_.emplace_back(Proof{.is_certain = score >= kNeededOfRepeats});
      for (const size_t place : places) proof.holes.push_back({place, bytes.size(), *phase});
    }
  }

  uint64_t address_;
  ByteView bytes_;
  const SinkCall& call_;
  const PoisonEvidence& evidence_;
  Poison& poison_;
  std::vector<bool> is_open_;  // A symbol that nothing accounts for yet.
  std::vector<Proof> proofs_;
};

}  // namespace

std::vector<Proof> prove_poison(const Buffer& buffer, const SinkCall& call,
                                const PoisonEvidence& evidence) {
  return Prover(buffer, call, evidence).run();
}

}  // namespace padlens
