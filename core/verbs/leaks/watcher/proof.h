// Proves that bytes are poison with no help from a type.
//
// The symbols are drawn anew for each run, so a byte that the program computed, and that is a
// symbol at all, equals a given byte of the table one time in 113. Take a stretch of the buffer and
// one way to lay the table over it. Each symbol that matches scores 6.4 bits, and each that does
// not loses 2. That score is a likelihood ratio, so chance reaches N bits less than once in 2^N
// tries. The logarithm of the number of tries is taken off: the places where a stretch could start,
// and for a copy, the phases that it could have.
#pragma once

#include "verbs/leaks/watcher/evidence.h"

namespace padlens {

struct Proof {
  struct Hole {
    size_t first;
    size_t count;
    int64_t phase;
  };

  std::vector<Hole> holes;  // All come from one window.
  bool is_certain = true;   // Else it is enough only for a suspect.
};

// Of the bytes that the evidence has not explained yet.
std::vector<Proof> prove_poison(const Buffer& buffer, const SinkCall& call,
                                const PoisonEvidence& evidence);

}  // namespace padlens
