// The frames of one thread, unwound from outside its process and only as far as they are asked for.
//
// A step to the caller follows the module's call frame information. Where there is none, it knows
// the kernel's signal frames, a call through a bad pointer, and frame pointers. Each step must lead
// up the stack, so garbage only ends the backtrace.
//
// libdwfl has an unwinder too. In 0.188 it loses rbx where no frame saves it, does not give a
// frame's canonical address, and cannot leave a call to address 0, and locals need all three.
#pragma once

#include <deque>

#include "target/program.h"

namespace padlens {

class CallStack {
 public:
  CallStack(Program& program, Memory& memory, const Architecture& architecture, Frame innermost)
      : program_(program),
        memory_(memory),
        architecture_(architecture),
        frames_{std::move(innermost)} {}

  // Counted from the innermost, with none for an inlined call or a tail call. Null past the end.
  const Frame* frame(size_t index);
  // The module whose code a frame runs. Null if its file is missing, or is of another build.
  Module* module_of(const Frame& frame);
  // For reading the variables of a frame whose module is known.
  FrameContext context_of(size_t index);
  // Whether the outermost frame so far is not the real one, as no step could be taken from it.
  bool is_cut_short() const { return is_cut_short_; }

  // The places of the jumps through which the caller of a frame got to it, innermost first.
  // Empty unless the debug info allows just one such chain.
  std::vector<uint64_t> tail_calls_into(size_t index);

 private:
  void step();
  std::optional<Frame> caller_by_rules(Frame& frame, const Module& module);
  std::optional<Frame> caller_of_signal_return(Frame& frame);
  std::optional<Frame> caller_of_bad_call(const Frame& frame);
  std::optional<Frame> caller_by_frame_pointer(const Frame& frame);
  Frame returning_to(uint64_t return_address, const Frame& callee) const;
  bool is_code(uint64_t address);

  std::optional<uint64_t> entry_point_of(const Frame& frame);
  std::optional<uint64_t> callee_of(const RecordedCall& call, const Module& from);
  std::optional<uint64_t> called_function(size_t caller_index);
  std::vector<RecordedCall> tail_calls_of(uint64_t function);
  std::optional<uint64_t> entry_value(size_t index, unsigned register_number);

  Program& program_;
  Memory& memory_;
  const Architecture& architecture_;
  std::deque<Frame> frames_;
  bool has_ended_ = false;
  bool is_cut_short_ = false;
  unsigned signal_frames_ = 0;
  unsigned entry_value_depth_ = 0;
  std::map<std::pair<const Module*, std::string>, std::optional<uint64_t>> functions_;
};

}  // namespace padlens
