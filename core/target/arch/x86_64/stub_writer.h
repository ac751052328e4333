// Writes the code of stubs, and what an unwinder must know at each of their instructions.
//
// A stub keeps every register and the flags. It writes only the bytes that it poisons, and, where
// those are not enough room to work in, below an rsp that has no data under it.
#pragma once

#include "target/arch/x86_64/hook.h"

namespace padlens::x86_64 {

class StubWriter {
 public:
  StubWriter(const Poison& poison, const protocol::ModulesLoaded& process)
      : poison_(poison),
        process_(process),
        address_(process.stub_area + process.usage.area_bytes) {}

  bool has_room() const;
  // Returns the address that the hook must jump to.
  uint64_t add(const Hook& hook, const StubContext& context);

  // Of the first byte of code(). Its unwinding goes protocol::kStubAreaSize further on.
  uint64_t address() const { return address_; }
  ByteView code() const { return code_; }
  std::span<const protocol::StubUnwinding> unwinding() const { return unwinding_; }

 private:
  void emit(ByteView bytes) { code_.insert(code_.end(), bytes.begin(), bytes.end()); }
  void emit(std::initializer_list<uint8_t> bytes) { emit(ByteView(bytes)); }
  void emit_number(uint64_t value, unsigned size);
  // An instruction with `operation` in its register field, and the operand offset(%rsp).
  void emit_on_stack(std::initializer_list<uint8_t> opcode, uint8_t operation, int64_t offset);
  void emit_on_registers(uint8_t opcode, X86Register to, X86Register from);
  void emit_stack_move(ByteView instruction, int64_t lowered_by);
  void move_stack(int64_t lowered_by);
  void describe_code_so_far();

  void emit_original(ByteView instruction);
  void emit_load_of_global(const Instruction& load, X86Register result);
  void store_number(int64_t offset, uint64_t value);
  void store_poison(int64_t offset, uint32_t phase, int64_t size);
  void copy_poison(int64_t offset, uint32_t phase, int64_t size);
  void write(const PoisonRanges& work, ByteView instruction, const StubContext& context);
  void write(const PoisonMeasured& work, ByteView instruction, const StubContext& context);
  void write(const InspectArguments& work, ByteView instruction, const StubContext& context);
  uint64_t table_address(uint32_t phase) const;

  const Poison& poison_;
  const protocol::ModulesLoaded& process_;
  uint64_t address_;
  std::vector<uint8_t> code_;
  std::vector<protocol::StubUnwinding> unwinding_;
  // Of the stub being written.
  size_t entry_ = 0;
  protocol::StubUnwinding state_{};
};

}  // namespace padlens::x86_64
