// What the runtime remembers of each path of calls that has led to a sink.
//
// A path is known again by its return addresses. The first is at hand. Each of the others is read
// where the call frame information of the one before puts it, and only once that one has matched.
// So the runtime reads no word of the stack that throwing an exception would not read.
#pragma once

#include <span>

#include "protocol.h"

namespace padlens::runtime {

// The registers of a function that has made a call, as far as they lead to its own caller.
struct Caller {
  uint64_t return_address;
  uint64_t stack_pointer;
  uint64_t frame_pointer;

  // `frame` is a frame pointer of ours: it leads to the caller's, and the return address follows.
  static Caller above(const void* frame) {
    const auto* words = static_cast<const uint64_t*>(frame);
    return {words[1], reinterpret_cast<uint64_t>(words + 2), words[0]};
  }

  Caller next(const protocol::PathStep& step) const {
    const auto word_at = [](uint64_t address) {
      return *__builtin_bit_cast(const uint64_t*, address);
    };
    const uint64_t cfa = (step.is_from_rbp ? frame_pointer : stack_pointer) + step.cfa_offset;
    return {word_at(cfa - 8), cfa,
            step.rbp_offset != 0 ? word_at(cfa + step.rbp_offset) : frame_pointer};
  }
};
#define PADLENS_CALLER padlens::runtime::Caller::above(__builtin_frame_address(0))

// One buffer's way into a sink.
struct Call {
  const char* sink;
  Caller caller;
  protocol::Use use = protocol::Use::kSent;
  mutable uintptr_t readable_page = UINTPTR_MAX;  // See readability_of.
  uint32_t named_sink = 0;
  uint16_t part = 0;  // Which of the call's buffers this is.
};

class CallPath {
 public:
  // The probes that start in this many bytes of a buffer can be ruled out in one step.
  static constexpr size_t kWindow = 64;

  // Null if no question has come from this path yet.
  static CallPath* find(const Call& call);
  // Null if there is no room for another.
  static CallPath* add(const Call& call, const protocol::Path& path);
  // Another library may take an unloaded one's addresses, with other frames.
  static void forget_unloaded();

  std::span<const protocol::Probe> probes() const { return {probes_.data(), probe_count_}; }
  // A bit for each of the first kWindow offsets.
  uint64_t probe_starts() const { return probe_starts_.load(std::memory_order_relaxed); }
  void add_probe(const protocol::Probe& probe);

  std::atomic<unsigned> questions;
  std::atomic<bool> is_internal;      // See protocol::Verdict.
  std::atomic<uint64_t> short_signs;  // Buffers in which only three or four bytes may be poison.
  std::atomic<uint64_t> near_misses;  // See protocol::BufferAtSink.

 private:
  bool matches(const Call& call) const;

  uint16_t part_ = 0;
  protocol::Path path_{};
  std::atomic<uint64_t> probe_starts_;
  std::atomic<unsigned> probes_claimed_;
  std::atomic<unsigned> probe_count_;
  std::array<protocol::Probe, protocol::kMostProbes> probes_;
};

}  // namespace padlens::runtime
