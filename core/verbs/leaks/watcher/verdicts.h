// Turns the evidence for each guess about one buffer into a leak, a suspect or nothing.
#pragma once

#include "verbs/leaks/watcher/proof.h"

namespace padlens {

// A finding, and the probes by which the runtime can count its repeats without asking.
struct ProbedFinding {
  Finding finding;
  std::vector<protocol::Probe> probes;
  int64_t phase = -1;  // Of its first unwritten byte.
};

struct BufferVerdict {
  std::vector<ProbedFinding> findings;
  std::vector<protocol::Probe> tripwires;
  // The padding held varied bytes that are no poison, so a short match here may be chance.
  bool saw_random_padding = false;
};

class Verdicts {
 public:
  Verdicts(const Buffer& buffer, const SinkCall& call, PoisonEvidence& evidence)
      : address_(buffer.address),
        bytes_(buffer.bytes),
        is_noisy_(buffer.had_random_padding),
        call_(call),

        evidence_(evidence) {}

  // The first such object that holds the start of the buffer names it in a finding.
  void offer_container(const LiveObject& object) {
    if (container_ == nullptr) container_ = &object;
  }
  // Returns whether it proved a leak.
  bool weigh(const Guess& guess);
  // A hole of a few bits can only ever be a suspect.
  void suspect_odd_bits(const Guess& guess);
  // What a pool's last tenant left. The text could also have been put there on purpose.
  void suspect_old_text(const Guess& guess);
  void set_tripwires(const Guess& guess);
  // Reports the holes of a proof that no guess has explained.
  void report_untyped(const Proof& proof);

  bool empty() const { return result_.findings.empty(); }
  BufferVerdict take() { return std::move(result_); }

 private:
  Finding describe(const Guess& guess, const Reading& reading) const;
  Finding describe_untyped(const Proof& proof) const;

  uint64_t address_;
  ByteView bytes_;
  bool is_noisy_;
  const SinkCall& call_;

  PoisonEvidence& evidence_;
  const LiveObject* container_ = nullptr;
  BufferVerdict result_;
};

}  // namespace padlens
