// Writes the stubs of one module, before it is known where they will lie.
//
// A stub keeps every register and the flags. It writes only the bytes that it poisons, and a few
// words below the stack pointer, where it keeps the registers that it borrows.
#pragma once

#include "target/arch/aarch64/frame_survey.h"
#include "target/arch/aarch64/unwind_table.h"

namespace padlens::aarch64 {

class StubWriter {
 public:
  struct Stub {
    uint64_t function = 0;
    uint64_t hook = 0;  // The address of the instruction that it stands in for.
    size_t first = 0;   // Of its words.
    size_t end = 0;
  };

  explicit StubWriter(const protocol::ModulesLoaded& process) : process_(process) {}

  void add_poisoning(const Allocation& allocation, const StubContext& context);
  // The instruction does not use memory, and is no hint and no call.
  void add_inspection(uint32_t offset, SinkArguments arguments, const StubContext& context);

  std::span<const Stub> stubs() const { return stubs_; }
  std::span<const UnwindRow> unwinding() const { return unwinding_; }
  size_t size() const { return words_.size() * kInstructionSize; }

  struct Placed {
    std::vector<uint32_t> words;
    // For each stub, whether it can reach all that it must.
    std::vector<bool> is_usable;
  };
  Placed placed_at(uint64_t address) const;

 private:
  // A jump that leads out of the stubs.
  struct Reference {
    size_t word;
    uint64_t target;
  };

  Instruction begin(uint32_t offset, const StubContext& context);
  void end();
  size_t emit(uint32_t word);
  void emit_number(Register to, uint64_t value);
  void emit_add(Register to, Register from, int64_t constant);
  void emit_jump_to(uint64_t target);
  void emit_original(Instruction original);
  void emit_copy(Register from, Register to, Register size, Register word);
  void land_here(size_t jump);
  void describe(int64_t stack_distance);

  void write(const FixedAllocation& allocation, Instruction original, FramePoison frame);
  void write(const MeasuredAllocation& allocation, Instruction original, FramePoison frame);
  uint64_t table_address(uint32_t phase) const;

  const protocol::ModulesLoaded& process_;
  std::vector<uint32_t> words_;
  std::vector<Stub> stubs_;
  std::vector<Reference> references_;
  std::vector<UnwindRow> unwinding_;
  // Where the function stands, as far as the stub has run.
  uint64_t pc_ = 0;
};

}  // namespace padlens::aarch64
