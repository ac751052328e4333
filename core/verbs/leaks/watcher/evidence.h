// Weighs the poison in one buffer against a guess of what lies there. The evidence for a guess is
// the bits that match, less those spent on choosing it.
#pragma once

#include "verbs/leaks/watcher/sink_call.h"
#include "verbs/leaks/watcher/unset_parts.h"

namespace padlens {

using protocol::Probe;

// Bits of evidence needed. One byte that holds just what was laid there gives eight.
constexpr double kProofInPlace = 5.5;
constexpr double kProofOfCopy = 16;
constexpr double kProofAmidNoise = 22;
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
  int64_t anchor;  // An offset whose phase tells heap poison from a frame's.
};

struct Reading {
  int64_t offset = 0;
  Source source{};
  std::vector<Unset> parts;
  double evidence = -1;
  size_t holes_missed = 0;
};

class Evidence {
 public:
  Evidence(const Buffer& buffer, const Scene& scene, const Instrumenter& instrumenter,
           Poison& poison);

  const std::vector<Run>& runs() const { return runs_; }
  // The bits that it took to pick this buffer from all the random data that its call has sent.
  double noise_cost() const;
  // Whether a finding already accounts for this byte.
  bool is_explained(size_t at) const { return explained_[at]; }
  // Heap poison wraps around; a frame's does not.
  uint8_t table_at(int64_t phase, int64_t ahead) const;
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
  const Scene& scene_;
  const Instrumenter& instrumenter_;
  Poison& poison_;
  std::vector<bool> explained_;
  std::vector<Run> runs_;
  std::map<const Type*, std::vector<BitRange>> holes_;
  std::map<uint64_t, std::vector<int64_t>> local_phases_;
};

}  // namespace padlens
