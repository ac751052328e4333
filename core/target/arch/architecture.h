// All that reading a process needs to know of a processor. Each has one row in architecture.cpp.
// Registers go by their DWARF numbers everywhere else.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sources/frame.h"
#include "target/memory.h"

namespace padlens {

struct Register {
  std::string name;  // As debuggers spell it.
  unsigned number = 0;
  // Its place among the words of the kernel's general register set, if it is in that set.
  std::optional<unsigned> slot;
};

// Registers in another of the kernel's sets, which a core has as a note of this type.
struct ExtraRegisters {
  uint32_t set = 0;
  unsigned offset = 0;
  unsigned size = 0;  // Of each one.
  unsigned first_number = 0;
  unsigned count = 1;
};

// Where a thread's variables lie, as "ELF Handling For Thread-Local Storage" describes it.
struct ThreadLocalAbi {
  unsigned pointer_register = 0;
  // Variant II has the blocks below the thread pointer, and variant I above it.
  bool blocks_are_below = false;
  // The thread pointer is this far past the place that offsets are measured from.
  uint64_t pointer_bias = 0;
  uint64_t control_block_size = 0;  // In variant I, the first block follows this.
  int64_t vector_offset = 0;        // Of the word that leads to glibc's vector of all blocks.
};

// For a kernel that returns from signal handlers through code with no call frame information.
struct SignalReturn {
  std::vector<uint8_t> code;
  // Of the interrupted general register set, from the stack pointer.
  uint64_t registers_offset = 0;
  // Where they are saved in another order: for each slot of that set, the word that has it.
  std::vector<unsigned> saved_order;
};

struct Architecture {
  // Parts of a triple, or of GDB's name for it.
  std::vector<std::string_view> names;
  uint16_t elf_machine = 0;
  unsigned word_size = 8;
  std::vector<Register> registers;
  std::string_view pc_name = "pc";
  unsigned pc_slot = 0;
  unsigned stack_pointer = 0;
  // A register that points to the caller's value of itself and the return address, if code keeps
  // frame pointers.
  std::optional<unsigned> frame_pointer;
  // Where a call leaves the return address. Without one, it is pushed.
  std::optional<unsigned> link_register;
  // Those that a function must give back unchanged.
  std::vector<unsigned> preserved;
  // The bits of a return address that are the address, and no mode flag or signature.
  uint64_t address_mask = UINT64_MAX;
  std::vector<ExtraRegisters> extra_registers;
  ThreadLocalAbi thread_locals;
  std::vector<SignalReturn> signal_returns;
  // Whether a signal frame was made for a fault of the interrupted instruction. It may be null.
  bool (*is_fault)(Memory& memory, uint64_t stack_pointer) = nullptr;

  // The innermost frame of a thread, from the kernel's general register set.
  std::optional<Frame> frame_from(ByteView general_set, ByteOrder order) const;
  void add_extra_registers(uint32_t set, ByteView content, ByteOrder order, Frame& frame) const;
};

// Each is null if there is no such row.
const Architecture* architecture_of(uint16_t elf_machine, unsigned word_size);
const Architecture* architecture_named(std::string_view triple);

// The names and numbers of the registers that a debugger should pass on for each frame.
std::vector<std::pair<std::string, unsigned>> dwarf_registers(std::string_view triple);

}  // namespace padlens
