// Weighs the poison in one buffer against a guess of what lies there.
//
// Fresh memory is filled from one long table of random bytes, and a byte's place in it is its
// phase. A guess says which phases an object's unwritten bytes would hold. A written byte equals
// its poison by chance about one time in 256, so each matching byte is eight bits of evidence. A
// guess that was picked from N candidates had N chances to match, so log2(N) bits are taken off as
// its cost.
#pragma once

#include "verbs/leaks/watcher/sink_call.h"
#include "verbs/leaks/watcher/unset_parts.h"

namespace padlens {

using protocol::Probe;

// The bits of evidence that each kind of verdict needs.
// One byte of a hole that holds just what was laid there is enough, if few guesses were tried.
constexpr double kProofInPlace = 5.5;
// Where only the poison says that an object is there, two bytes beyond the cost.
constexpr double kProofOfCopy = 16;
// Where padding is known to hold random bytes, a run must be rarer than one in four million.
constexpr double kProofAmidNoise = 22;
// A member may hold any value and is sent many times, so this takes four bytes.
constexpr double kProofOfData = 30;
constexpr double kSuspicion = 3;

// Bytes that follow one another as in the table. `shift` is their phase less their offset.
struct Run {
  size_t first;
  size_t count;
  int64_t shift;
};

struct Buffer {
  uint64_t address = 0;
  ByteView bytes;
  bool had_random_padding = false;
  uint64_t near_misses = 0;  // See protocol::BufferAtSink.
};

struct Guess {
  LiveObject object;   // Its type is that of one element.
  int64_t offset = 0;  // Of the first element, from the start of the buffer.
  uint64_t count = 1;
  Storage storage = Storage::kStack;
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
  int64_t anchor;  // An offset whose phase tells which window it is.
  bool is_in_place = false;
};

struct Reading {
  int64_t offset = 0;
  Source source{};
  std::vector<Unset> parts;
  double evidence = -1;
  size_t holes_missed = 0;
};

class PoisonEvidence {
 public:
  PoisonEvidence(const Buffer& buffer, const SinkCall& call);

  const std::vector<Run>& runs() const { return runs_; }
  // The bits that it took to pick this buffer from all the random data that its call has sent.
  double noise_cost() const;
  // Whether a finding already accounts for this byte.
  bool is_explained(size_t at) const { return explained_[at]; }
  void explain(size_t first, size_t count) {
    std::fill_n(explained_.begin() + static_cast<ptrdiff_t>(first), count, true);
  }
  uint8_t table_at(int64_t phase, int64_t ahead) const {
    return poison_.at(poison_.ahead(phase, ahead));
  }
  // The phase that a reading takes the byte at this offset in the buffer to have.
  int64_t phase_at(const Source& source, int64_t offset) const {
    return poison_.ahead(source.shift + source.anchor, offset - source.anchor);
  }
  const std::vector<BitRange>& holes_of(const Type& type);
  // The whole bytes of a hole that lie in the buffer.
  ByteView hole_bytes(BitRange hole, int64_t offset) const;
  bool has_few_frames() const;
  Reading best_reading(const Guess& guess, int64_t offset);
  std::vector<Reading> readings_of(const Guess& guess, bool& is_noisy);
  void add_probes(const Guess& guess, const Reading& reading, std::vector<Probe>& probes);

 private:
  void find_runs();
  Reading read(const Type& type, int64_t offset, const Source& source);
  // A local of the same type may have been assigned to this object, holes and all.
  const std::vector<int64_t>& phases_of_locals(const Type& type);
  bool has_random_padding(const Type& type, const Reading& reading);
  Probe probe_for(const Guess& guess, const Reading& reading, const Unset& part) const;

  uint64_t address_;
  ByteView bytes_;
  int64_t size_;
  uint64_t near_misses_;
  const SinkCall& call_;
  const Instrumenter& instrumenter_;
  Poison& poison_;
  std::vector<bool> explained_;
  std::vector<Run> runs_;
  std::map<const Type*, std::vector<BitRange>> holes_;
  std::map<uint64_t, std::vector<int64_t>> local_phases_;
};

}  // namespace padlens
