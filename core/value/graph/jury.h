// Decides what type a sample of alike blocks has, if that can be told.
//
// Every type that could have been given such a block is scored on the sample, and so is text. What
// else is known adds points: that the user or a union names the type, that other blocks of the
// family have it, or that proved objects of it look like these. The best is accepted only if it is
// clearly ahead, and if pointers or such knowledge speak for it or it is the one survivor.
#pragma once

#include "value/graph/witnesses.h"

namespace padlens {

struct Case {
  std::span<const HeapBlock> sample;  // All of one size.
  uint64_t offset;                    // Where the pointers lead in them.
  const Site& site;
  const Shape* inner;  // What is known to be there, if anything.
  const std::vector<const Shape*>& relatives;
  // Whether nearly all blocks of the family have this size, as buffers seldom do.
  bool has_usual_size;
};

struct Verdict {
  bool is_sure = false;  // Otherwise it is the best of several, or nothing.
  const Shape* shape = nullptr;
  Form form = Form::kUnknown;
  uint64_t offset = 0;
};

class Jury : private WalkTools {
 public:
  explicit Jury(const WalkTools& tools) : WalkTools(tools), witnesses_(tools) {}

  Verdict judge(const Case& trial);

 private:
  struct Candidate : Verdict {
    float prior = 0;
    bool needs_tail = false;
    Score score;  // The mean over the sample.

    float rank() const { return score.total + prior; }
  };

  enum class Source : uint8_t { kHint, kProgram };

  Verdict judge(const Case& trial, Source source);
  std::optional<uint64_t> offset_of_own_data(const Case& trial);
  void add_object(const Case& trial, const Shape& shape, uint64_t offset, float prior);
  void add_declared(const Case& trial, const Shape& shape, float prior);
  void add_by_size(const Case& trial, uint64_t offset);
  void add_candidates(const Case& trial);
  void score(const Case& trial, Candidate& candidate, size_t sample_size, unsigned depth);
  float resemblance(const Case& trial, const Candidate& candidate);
  bool is_convincing(const Case& trial);
  std::optional<Verdict> find_header_with_class(const Case& trial);
  std::optional<Verdict> find_header_of(const Case& trial, const Candidate& best);
  bool beats_inner(const Case& trial, const Candidate& best);

  std::vector<Candidate> candidates_;
  std::optional<uint64_t> own_data_;
  Witnesses witnesses_;
  // The records that other records start with, and whose tags have told those apart.
  std::vector<const Shape*> headers_;
  // Those of them that point to their class, each with an offset at which it lies in blocks.
  std::set<std::pair<uint32_t, uint64_t>> headers_with_class_;
};

}  // namespace padlens
