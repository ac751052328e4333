#include "leaks/x86_stub.h"

#include <Zydis/Zydis.h>

#include <algorithm>

#include "model/bits.h"

namespace padlens {
namespace {

constexpr uint32_t kJumpSize = 5;
constexpr uint32_t kLongestPatch = 24;
constexpr uint32_t kRoomToGrow = 2048;
constexpr uint8_t kPushRax = 0x50;
constexpr int kRsp = 4;
constexpr int kRbp = 5;

struct Instruction : ZydisDecodedInstruction {
  bool is(ZydisMnemonic wanted) const { return mnemonic == wanted; }
  bool has_modrm() const { return (attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0; }
  bool is_extended_base() const { return raw.rex.B != 0; }
  bool is_relative_branch() const { return raw.imm[0].is_relative != 0; }
  bool is_rip_relative() const { return has_modrm() && raw.modrm.mod == 0 && raw.modrm.rm == kRbp; }
  // The register that its memory operand is based on, if it is one of the first eight.
  int memory_base() const {
    if (!has_modrm() || raw.modrm.mod == 3 || is_extended_base()) return -1;
    const int base = raw.modrm.rm == kRsp ? raw.sib.base : raw.modrm.rm;
    return base == kRbp && raw.modrm.mod == 0 ? -1 : base;
  }
  bool writes_register(int number) const {
    return raw.modrm.mod == 3 && raw.modrm.rm == number && !is_extended_base() && raw.rex.W != 0;
  }
  bool copies_rsp() const {
    return is(ZYDIS_MNEMONIC_MOV) && opcode == 0x89 && raw.modrm.reg == kRsp && raw.rex.R == 0 &&
           raw.rex.W != 0;
  }
  bool sets_frame_pointer() const { return copies_rsp() && writes_register(kRbp); }
  // How far it lowers rsp by a constant.
  uint64_t reserves() const {
    if (!writes_register(kRsp) || raw.imm[0].size == 0) return 0;
    const int64_t immediate = raw.imm[0].value.s;
    return std::max<int64_t>(is(ZYDIS_MNEMONIC_SUB) ? immediate : -immediate, 0);
  }
  bool keeps_argument() const {
    return opcode_map == ZYDIS_OPCODE_MAP_0F ? opcode == 0x11 : opcode == 0x88 || opcode == 0x89;
  }
  bool moves_block() const {
    constexpr std::array kMoves = {
        ZYDIS_MNEMONIC_PUSH,    ZYDIS_MNEMONIC_MOVUPS,  ZYDIS_MNEMONIC_MOVAPS,
        ZYDIS_MNEMONIC_MOVDQU,  ZYDIS_MNEMONIC_MOVDQA,  ZYDIS_MNEMONIC_VMOVUPS,
        ZYDIS_MNEMONIC_VMOVAPS, ZYDIS_MNEMONIC_VMOVDQU, ZYDIS_MNEMONIC_VMOVDQA};
    return std::ranges::count(kMoves, mnemonic) > 0;
  }
};

std::optional<Instruction> decode(ByteView code) {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  Instruction instruction;
  return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(),
                                                    &instruction))
             ? std::optional(instruction)
             : std::nullopt;
}

bool is_conditional_jump(const Instruction& instruction) {
  return (instruction.opcode & 0xf0) ==
         (instruction.opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70);
}

// Extends a patch that has its start over enough instructions for a jump.
Patch with_size(Patch patch, ByteView code, bool uses_stack) {
  const uint32_t needed = patch.offset + kJumpSize;
  bool in_prologue = patch.reserved_bytes == 0;
  for (uint32_t at = patch.offset, end = at; const auto instruction = decode(code.subspan(at));) {
    in_prologue &= instruction->is(ZYDIS_MNEMONIC_PUSH) || instruction->sets_frame_pointer();
    const bool is_room = in_prologue && uses_stack && code[at] == kPushRax;
    if (end >= needed && (!in_prologue || at >= kLongestPatch)) break;
    const bool is_movable = instruction->is_relative_branch()
                                ? is_conditional_jump(*instruction) ||
                                      instruction->is(ZYDIS_MNEMONIC_JMP) ||
                                      instruction->is(ZYDIS_MNEMONIC_CALL)
                                : !instruction->is(ZYDIS_MNEMONIC_CALL);
    if (!is_movable) break;
    at += instruction->length;
    if (end < needed || is_room) end = at;
    patch.pushes_for_room |= is_room;
    if (end >= needed) patch.size = end - patch.offset;
  }
  return patch;
}

// Whether the jump would replace only such instructions as stand before a function's first line.
bool is_prologue(ByteView code) {
  for (size_t at = 0; at < kJumpSize;) {
    const std::optional<Instruction> instruction = decode(code.subspan(at));
    if (!instruction || !(instruction->is(ZYDIS_MNEMONIC_PUSH) || instruction->reserves() != 0 ||
                          instruction->keeps_argument()))
      return false;
    at += instruction->length;
  }
  return true;
}

// For `break` and `step`, a debugger puts a breakpoint at the end of the prologue, so the jump must
// not lie across that. GDB finds it only if it still sees the frame pointer being set.
Patch start_for_debuggers(ByteView code, uint32_t entry) {
  constexpr std::string_view kNewFrame = "\x55\x48\x89\xe5";  // push rbp; mov rbp, rsp
  constexpr std::string_view kSmallFrame = "\x48\x83\xec";    // sub rsp, one byte
  if (as_chars(code).substr(entry).starts_with(kNewFrame)) {
    const auto rest = static_cast<uint32_t>(entry + kNewFrame.size());
    if (is_prologue(code.subspan(rest))) return {.offset = rest, .saved_bytes = 8};
    if (as_chars(code).substr(rest).starts_with(kSmallFrame))
      return {.offset = entry + 1, .saved_bytes = 8, .is_call = true};
    return {.offset = entry};
  }
  Patch after{.offset = entry};
  while (const auto instruction = decode(code.subspan(after.offset))) {
    if (code[after.offset] == kPushRax) {
      after.reserved_bytes += 8;
    } else if (instruction->is(ZYDIS_MNEMONIC_PUSH) && after.reserved_bytes == 0 &&
               (instruction->opcode & 0xf8) == kPushRax) {
      after.saved_bytes += 8;
    } else if (instruction->is(ZYDIS_MNEMONIC_SUB) && instruction->reserves() != 0) {
      after.reserved_bytes += instruction->reserves();
    } else {
      break;
    }
    after.offset += instruction->length;
    if (after.offset - entry >= kJumpSize) return {.offset = entry};
  }
  return after;
}

class Assembler {
 public:
  Assembler(uint64_t address, std::vector<uint8_t>& out) : address_(address), out_(out) {}

  uint64_t here() const { return address_ + out_.size(); }
  void bytes(std::initializer_list<uint8_t> list) { out_.insert(out_.end(), list); }
  void number(uint64_t value, unsigned size) {
    for (unsigned i = 0; i < size; ++i) out_.push_back(value >> (8 * i));
  }
  void branch(std::initializer_list<uint8_t> opcode, uint64_t target) {
    bytes(opcode);
    number(target - (here() + 4), 4);
  }
  // lea, as the flags may be in use.
  void move_stack(int64_t by) {
    if (by == 0) return;
    bytes({0x48, 0x8d, 0xa4, 0x24});
    number(by, 4);
  }
  void store(int8_t offset, uint32_t value) {
    bytes({0xc7, 0x44, 0x24, static_cast<uint8_t>(offset)});  // mov dword [rsp+offset], value
    number(value, 4);
  }

  void poison(const FramePoison& frame, const Patch& patch, const Poison& poison,
              uint64_t table_address) {
    const uint32_t taken = 8 + patch.saved_bytes;
    if (frame.size <= taken) return;
    move_stack(patch.reserved_bytes);
    poison_below_stack(frame, frame.size - taken, poison, table_address);
    move_stack(-int64_t{patch.reserved_bytes});
  }

  // Every register is kept: gcc knows which ones a static function leaves alone.
  void poison_below_stack(const FramePoison& frame, uint32_t size, const Poison& poison,
                          uint64_t table_address) {
    constexpr uint32_t kRedZone = 128;
    if (size <= kRedZone) {
      for (uint32_t at = 0; at < size; at += 4) {
        store(static_cast<int8_t>(at - size),
              static_cast<uint32_t>(read_unsigned({&poison.shared().table[frame.phase + at], 4},
                                                  ByteOrder::kLittle)));
      }
      return;
    }
    move_stack(-int64_t{size});
    bytes(
        {0x56, 0x57, 0x51, 0x48, 0x8d, 0x7c, 0x24, 0x18});  // push rsi, rdi, rcx; lea rdi, [rsp+24]
    bytes({0x48, 0xbe});                                    // mov rsi, ...
    number(table_address + frame.phase, 8);
    bytes({0xb9});  // mov ecx, ...
    number(size, 4);
    bytes({0xf3, 0xa4, 0x59, 0x5f, 0x5e});  // rep movsb; pop rcx, rdi, rsi
    move_stack(size);
  }

  void call_named_sink(uint32_t code, uint64_t entry) {
    bytes({0x68});  // push code
    number(code, 4);
    bytes({0xff, 0x15, 2, 0, 0, 0, 0xeb, 8});  // call [rip+2]; jmp past the address
    number(entry, 8);
    move_stack(8);
  }

  void relocate(const Instruction& instruction, ByteView code, uint64_t from) {
    const uint64_t next = from + instruction.length;
    if (!instruction.is_relative_branch()) {
      const size_t start = out_.size();
      out_.insert(out_.end(), code.begin(), code.begin() + instruction.length);
      const uint64_t displacement = next + instruction.raw.disp.value - here();
      for (unsigned i = 0; instruction.is_rip_relative() && i < 4; ++i)
        out_[start + instruction.raw.disp.offset + i] = displacement >> (8 * i);
      return;
    }
    const uint64_t target = next + instruction.raw.imm[0].value.s;
    if (is_conditional_jump(instruction)) {
      branch({0x0f, static_cast<uint8_t>(0x80 | (instruction.opcode & 15))}, target);
      return;
    }
    // The callee must return into the function, where unwinding works.
    if (instruction.is(ZYDIS_MNEMONIC_CALL)) {
      move_stack(-8);
      store(0, next);
      store(4, next >> 32);
    }
    branch({0xe9}, target);
  }

 private:
  uint64_t address_;
  std::vector<uint8_t>& out_;
};

}  // namespace

FunctionShape analyse_function(ByteView code, bool is_named_sink) {
  FunctionShape shape;
  uint64_t reserved = 8;
  uint64_t deepest = 0;
  uint64_t lowest_target = UINT64_MAX;
  bool uses_stack = false;
  bool has_called = false;
  const uint32_t entry = as_chars(code).starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;
  for (size_t at = 0; at < code.size();) {
    const std::optional<Instruction> instruction = decode(code.subspan(at));
    if (!instruction) return {};
    at += instruction->length;
    const int64_t immediate = instruction->raw.imm[0].value.s;
    if (instruction->is_relative_branch() && at + immediate > entry)
      lowest_target = std::min<uint64_t>(lowest_target, at + immediate);
    has_called |= instruction->is(ZYDIS_MNEMONIC_CALL) && uses_stack;
    if (instruction->is(ZYDIS_MNEMONIC_PUSH) && !has_called) reserved += 8;
    if (!has_called) reserved += instruction->reserves();
    const bool has_registers = instruction->has_modrm() && instruction->raw.imm[0].size == 0;
    shape.grows |= shape.has_frame_pointer && has_registers && instruction->writes_register(kRsp) &&
                   (instruction->opcode == 0x29 || instruction->opcode == 0x89);
    shape.has_frame_pointer |= instruction->sets_frame_pointer() && at <= 2 * kLongestPatch;
    const int base = instruction->is(ZYDIS_MNEMONIC_NOP) ? -1 : instruction->memory_base();
    const bool is_local = base == kRsp || (base == kRbp && shape.has_frame_pointer);
    const bool passes_stack = instruction->copies_rsp() &&
                              !(shape.has_frame_pointer && instruction->sets_frame_pointer());
    uses_stack |= is_local || passes_stack;
    shape.passes_locals_on |=
        passes_stack ||
        (is_local && (instruction->is(ZYDIS_MNEMONIC_LEA) || instruction->moves_block()));
    if (is_local && instruction->raw.disp.value < 0)
      deepest = std::max(deepest, (base == kRsp ? reserved : 16) - instruction->raw.disp.value);
  }
  if (uses_stack)
    shape.frame_size = std::min<uint64_t>(
        round_up(std::max(reserved, deepest), 8) + (shape.grows ? kRoomToGrow : 0),
        protocol::kFramePoisonCap);
  const Patch at_entry{.offset = entry};
  for (const Patch& start :
       {is_named_sink ? at_entry : start_for_debuggers(code, entry), at_entry}) {
    const Patch patch = with_size(start, code, uses_stack);
    if (shape.patch.size == 0 && lowest_target >= patch.end()) shape.patch = patch;
  }
  return shape;
}

std::vector<uint8_t> assemble_stub(const StubJob& job, const Poison& poison,
                                   const protocol::Question& process, uint64_t stubs_address,
                                   std::vector<uint8_t>& stubs) {
  const Patch& patch = job.shape.patch;
  Assembler stub(stubs_address, stubs);
  std::vector<uint8_t> jump;
  Assembler way_in(job.function + patch.offset, jump);
  if (patch.is_call) {
    way_in.branch({0x54, 0x5d, 0xe8}, stub.here());  // push rsp; pop rbp; call
    stub.move_stack(8);
  } else {
    way_in.branch({0xe9}, stub.here());
  }
  if (job.named_sink_code) stub.call_named_sink(*job.named_sink_code, process.named_sink_entry);
  if (job.frame)
    stub.poison(*job.frame, patch, poison,
                process.shared_address + offsetof(protocol::Shared, table));
  for (uint32_t at = patch.offset; at < patch.end();) {
    const Instruction instruction = decode(job.code.subspan(at)).value_or(Instruction{});
    if (patch.pushes_for_room && job.code[at] == kPushRax) {
      stub.move_stack(-8);
    } else {
      stub.relocate(instruction, job.code.subspan(at), job.function + at);
    }
    at += instruction.length;
  }
  stub.branch({0xe9}, job.function + patch.end());
  return jump;
}

}  // namespace padlens
