#include "target/arch/architecture.h"

#include <numeric>

namespace padlens {
namespace {

// The types of the kernel's register sets.
constexpr uint32_t kFloatSet = 2;
constexpr uint32_t kI386ThreadSet = 0x200;
constexpr uint32_t kArmThreadSet = 0x401;
// For a thread pointer that has no DWARF number.
constexpr unsigned kOwnThreadPointer = 1000;

std::vector<Register> numbered(char letter, unsigned count, unsigned first_slot) {
  std::vector<Register> registers;
  for (unsigned i = 0; i < count; ++i)
    registers.push_back({letter + std::to_string(i), i, first_slot + i});
  return registers;
}

std::vector<unsigned> numbers(unsigned first, unsigned last, std::vector<unsigned> others = {}) {
  for (unsigned number = first; number <= last; ++number) others.push_back(number);
  return others;
}

// The processor sets the resume flag in the state that it saves for a fault, and for no interrupt
// or system call. A breakpoint instruction is a trap, and is told by its number.
bool is_x86_64_fault(Memory& memory, uint64_t stack_pointer) {
  constexpr uint64_t kFlagsInContext = 176;
  constexpr uint64_t kTrapInContext = 200;
  constexpr uint64_t kResumeFlag = 1 << 16;
  constexpr uint64_t kBreakpointTrap = 3;
  return (memory.read_word(stack_pointer + kFlagsInContext).value_or(0) & kResumeFlag) != 0 ||
         memory.read_word(stack_pointer + kTrapInContext) == kBreakpointTrap;
}

Architecture x86_64_row() {
  return {.names = {"x86_64", "x86-64"},
          .elf_machine = 62,
          .registers = {{"rax", 0, 10},
                        {"rdx", 1, 12},
                        {"rcx", 2, 11},
                        {"rbx", 3, 5},
                        {"rsi", 4, 13},
                        {"rdi", 5, 14},
                        {"rbp", 6, 4},
                        {"rsp", 7, 19},
                        {"r8", 8, 9},
                        {"r9", 9, 8},
                        {"r10", 10, 7},
                        {"r11", 11, 6},
                        {"r12", 12, 3},
                        {"r13", 13, 2},
                        {"r14", 14, 1},
                        {"r15", 15, 0},
                        {"fs_base", 58, 21}},
          .pc_name = "rip",
          .pc_slot = 16,
          .stack_pointer = 7,
          .frame_pointer = 6,
          .preserved = numbers(12, 15, {3, 6}),
          .extra_registers =
              {{.set = kFloatSet, .offset = 160, .size = 16, .first_number = 17, .count = 16}},
          .thread_locals = {.pointer_register = 58, .blocks_are_below = true, .vector_offset = 8},
          .is_fault = is_x86_64_fault};
}

Architecture i386_row() {
  const std::vector<unsigned> in_sigcontext = {8, 10, 9, 5,  4,  6,  11, 3,
                                               2, 1,  0, 11, 14, 15, 16, 7};
  return {
      .names = {"i386", "i486", "i586", "i686"},
      .elf_machine = 3,
      .word_size = 4,
      .registers = {{"eax", 0, 6},
                    {"ecx", 1, 1},
                    {"edx", 2, 2},
                    {"ebx", 3, 0},
                    {"esp", 4, 15},
                    {"ebp", 5, 5},
                    {"esi", 6, 3},
                    {"edi", 7, 4}},
      .pc_name = "eip",
      .pc_slot = 12,
      .stack_pointer = 4,
      .frame_pointer = 5,
      .preserved = {3, 5, 6, 7},
      .extra_registers =
          {{.set = kI386ThreadSet, .offset = 4, .size = 4, .first_number = kOwnThreadPointer}},
      .thread_locals = {.pointer_register = kOwnThreadPointer,
                        .blocks_are_below = true,
                        .vector_offset = 4},
      // pop %eax; mov $119, %eax; int $0x80. A handler with SA_SIGINFO has call 173, and no pop.
      .signal_returns = {{.code = {0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80},
                          .registers_offset = 4,
                          .saved_order = in_sigcontext},
                         {.code = {0xb8, 173, 0, 0, 0, 0xcd, 0x80},
                          .registers_offset = 160,
                          .saved_order = in_sigcontext}}};
}

// The kernel adds a record of the thread's last fault to each signal frame, so that may be an old
// one where a system call was interrupted. An instruction that always traps leaves no record.
bool is_aarch64_fault(Memory& memory, uint64_t stack_pointer) {
  constexpr uint64_t kPcInFrame = 568;
  constexpr uint64_t kRecordsInFrame = 592;
  constexpr uint64_t kFaultRecord = 0x45535201;
  constexpr uint64_t kSystemCall = 0xd4000001;
  const auto number_at = [&](uint64_t address) { return memory.number(address, 4); };
  const uint64_t pc = memory.word(stack_pointer + kPcInFrame);
  if (number_at(pc) == kSystemCall || number_at(pc - 4) == kSystemCall) return false;
  if (number_at(pc) <= 0xffff || number_at(pc) >> 21 == 0x6a1) return true;  // udf, brk
  // Each record starts with its kind and its size. That of the vector registers comes first.
  const uint64_t first = stack_pointer + kRecordsInFrame;
  return number_at(first + number_at(first + 4)) == kFaultRecord;
}

Architecture aarch64_row() {
  std::vector<Register> registers = numbered('x', 31, 0);
  registers.insert(registers.end(), {{"sp", 31, 31}, {"tpidr", kOwnThreadPointer}});
  return {.names = {"aarch64", "arm64"},
          .elf_machine = 183,
          .registers = std::move(registers),
          .pc_slot = 32,
          .stack_pointer = 31,
          .frame_pointer = 29,
          .link_register = 30,
          .preserved = numbers(19, 29),
          .address_mask = (uint64_t{1} << 48) - 1,
          .extra_registers = {{.set = kFloatSet, .size = 16, .first_number = 64, .count = 32},
                              {.set = kArmThreadSet, .size = 8, .first_number = kOwnThreadPointer}},
          .thread_locals = {.pointer_register = kOwnThreadPointer, .control_block_size = 16},
          // mov x8, #139; svc #0
          .signal_returns = {{.code = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4},
                              .registers_offset = 312}},
          .is_fault = is_aarch64_fault};
}

Architecture arm_row() {
  return {.names = {"arm", "thumb"},
          .elf_machine = 40,
          .word_size = 4,
          .registers = numbered('r', 15, 0),
          .pc_slot = 15,
          .stack_pointer = 13,
          .link_register = 14,
          .preserved = numbers(4, 11),
          .address_mask = ~uint64_t{1},
          .thread_locals = {.pointer_register = kOwnThreadPointer, .control_block_size = 8}};
}

Architecture riscv64_row() {
  std::vector<Register> registers = numbered('x', 32, 0);
  registers.erase(registers.begin());  // The pc has the slot of x0, which is always zero.
  return {.names = {"riscv"},
          .elf_machine = 243,
          .registers = std::move(registers),
          .pc_slot = 0,
          .stack_pointer = 2,
          .link_register = 1,
          .preserved = numbers(18, 27, {3, 4, 8, 9}),
          .thread_locals = {.pointer_register = 4, .vector_offset = -16}};
}

Architecture s390x_row() {
  return {
      .names = {"s390"},
      .elf_machine = 22,
      .registers = numbered('r', 16, 2),
      .pc_slot = 1,
      .stack_pointer = 15,
      .link_register = 14,
      .preserved = numbers(6, 13, {15}),
      // Two access registers, which follow the general ones, hold the thread pointer.
      .extra_registers = {{.set = 1, .offset = 144, .size = 8, .first_number = kOwnThreadPointer}},
      .thread_locals = {.pointer_register = kOwnThreadPointer,
                        .blocks_are_below = true,
                        .vector_offset = 8},
      // svc 119, and svc 173 for a handler with SA_SIGINFO.
      .signal_returns = {{.code = {0x0a, 119}, .registers_offset = 176},
                         {.code = {0x0a, 173}, .registers_offset = 336}}};
}

Architecture ppc64_row() {
  std::vector<Register> registers = numbered('r', 32, 0);
  registers.push_back({"lr", 65, 36});
  return {.names = {"powerpc", "ppc64"},
          .elf_machine = 21,
          .registers = std::move(registers),
          .pc_slot = 32,
          .stack_pointer = 1,
          .link_register = 65,
          .preserved = numbers(13, 31),
          .thread_locals = {.pointer_register = 13, .pointer_bias = 0x7000, .vector_offset = -8}};
}

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> rows = {
      x86_64_row(), i386_row(), aarch64_row(), arm_row(), riscv64_row(), s390x_row(), ppc64_row()};
  return rows;
}

}  // namespace

std::optional<Frame> Architecture::frame_from(ByteView general_set, ByteOrder order) const {
  const auto word_in = [&](std::optional<unsigned> slot) -> std::optional<uint64_t> {
    if (!slot || (size_t{*slot} + 1) * word_size > general_set.size()) return std::nullopt;
    return static_cast<uint64_t>(
        read_unsigned(general_set.subspan(size_t{*slot} * word_size, word_size), order));
  };
  const std::optional<uint64_t> pc = word_in(pc_slot);
  if (!pc) return std::nullopt;
  Frame frame{.pc = *pc, .was_interrupted = true};
  for (const Register& known : registers) {
    if (const auto value = word_in(known.slot)) frame.registers[known.number] = *value;
  }
  return frame;
}

void Architecture::add_extra_registers(uint32_t set, ByteView content, ByteOrder order,
                                       Frame& frame) const {
  for (const ExtraRegisters& extra : extra_registers) {
    if (extra.set != set || extra.offset + (size_t{extra.size} * extra.count) > content.size())
      continue;
    for (unsigned i = 0; i < extra.count; ++i) {
      const ByteView bytes = content.subspan(extra.offset + (size_t{i} * extra.size), extra.size);
      if (extra.size <= word_size) {
        frame.registers[extra.first_number + i] =
            static_cast<uint64_t>(read_unsigned(bytes, order));
      } else {
        frame.wide_registers[extra.first_number + i] = {bytes.begin(), bytes.end()};
      }
    }
  }
}

const Architecture* architecture_of(uint16_t elf_machine, unsigned word_size) {
  for (const Architecture& row : architectures()) {
    if (row.elf_machine == elf_machine && row.word_size == word_size) return &row;
  }
  return nullptr;
}

const Architecture* architecture_named(std::string_view triple) {
  for (const Architecture& row : architectures()) {
    if (std::ranges::any_of(row.names, [&](std::string_view name) {
          return triple.find(name) != std::string_view::npos;
        }))
      return &row;
  }
  return nullptr;
}

std::vector<std::pair<std::string, unsigned>> dwarf_registers(std::string_view triple) {
  std::vector<std::pair<std::string, unsigned>> names;
  if (const Architecture* architecture = architecture_named(triple)) {
    for (const Register& known : architecture->registers)
      names.emplace_back(known.name, known.number);
  }
  return names;
}

}  // namespace padlens
