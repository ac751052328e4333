// What the runtime remembers of each path of calls that has led to a sink.
//
// A path is known again by its return addresses. The first is at hand. Each of the others is read
// where the call frame information of the one before puts it, and only once that one has matched.
// So the runtime reads no word of the stack that throwing an exception would not read.
#pragma once

#include <span>

#include "instructions.h"
#include "protocol.h"

namespace padlens::runtime {

// The registers of a function that has made a call, as far as they lead to its own caller.
struct Caller {
  uint64_t return_address;
  uint64_t stack_pointer;
  uint64_t frame_pointer;
  // Only a function that has yet to make a call has its own return address in a register.
  uint64_t link_register = 0;

  // `frame` is a frame pointer of ours: it leads to the caller's, and the return address follows.
  static Caller above(const void* frame, const void* stack_pointer) {
    const auto* words = static_cast<const uint64_t*>(frame);
    return {words[1] & protocol::kAddressMask, reinterpret_cast<uint64_t>(stack_pointer), words[0]};
  }

  Caller next(const protocol::PathStep& step) const {
    const uint64_t cfa =
        (step.is_from_frame_pointer ? frame_pointer : stack_pointer) + step.cfa_offset;
    const auto saved = [&](int32_t offset, uint64_t in_register) {
      return offset != 0 ? *__builtin_bit_cast(const uint64_t*, cfa + offset) : in_register;
    };
    return {saved(step.return_offset, link_register) & protocol::kAddressMask, cfa,
            saved(step.frame_pointer_offset, frame_pointer)};
  }
};
#define PADLENS_CALLER \
  padlens::runtime::Caller::above(__builtin_frame_address(0), PADLENS_STACK_POINTER_AT_CALL)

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
