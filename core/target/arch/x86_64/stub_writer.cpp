#include "target/arch/x86_64/stub_writer.h"

#include <bit>

#include "model/bits.h"
#include "support/error.h"

namespace padlens::x86_64 {
namespace {

constexpr uint8_t kNop = 0x90;
constexpr uint8_t kAdd = 0x01;
constexpr uint8_t kExchange = 0x87;
constexpr uint8_t kMove = 0x89;

// The REX prefix of a 64-bit instruction with these registers in its register and r/m fields.
uint8_t rex_for(X86Register reg, X86Register rm) { return 0x48 | (reg >> 3) << 2 | rm >> 3; }

}  // namespace

bool StubWriter::has_room() const {
  constexpr size_t kLargestStub = 64 << 10;
  return process_.stub_area != 0 &&
         process_.usage.area_bytes + code_.size() + kLargestStub <= protocol::kStubAreaSize;
}

uint64_t StubWriter::add(const Hook& hook, const StubContext& context) {
  const ByteView rest = context.code.subspan(hook.offset);
  const ByteView instruction = rest.first(Instruction::decode(rest)->length);
  entry_ = code_.size();
  state_ = {.return_address = context.function + hook.offset + instruction.size()};
  std::visit([&](const auto& work) { write(work, instruction, context); }, hook.work);
  // After a call or a jump, the way on is to its target.
  const Instruction decoded = *Instruction::decode(instruction);
  emit({0xff, 0x25, 0, 0, 0, 0});  // jmp *0(%rip)
  emit_number(state_.return_address + (decoded.falls_through() ? 0 : *decoded.relative_target()),
              8);
  code_.resize(round_up(code_.size(), protocol::kStubGranule), kNop);
  describe_code_so_far();
  return address_ + entry_;
}

void StubWriter::emit_number(uint64_t value, unsigned size) {
  for (unsigned i = 0; i < size; ++i) code_.push_back(value >> (8 * i));
}

void StubWriter::emit_on_stack(std::initializer_list<uint8_t> opcode, uint8_t operation,
                               int64_t offset) {
  const bool is_short = offset == static_cast<int8_t>(offset);
  emit(opcode);
  emit({static_cast<uint8_t>((is_short ? 0x44 : 0x84) | (operation & 7) << 3), 0x24});
  emit_number(offset, is_short ? 1 : 4);
}

void StubWriter::emit_on_registers(uint8_t opcode, X86Register to, X86Register from) {
  emit({rex_for(from, to), opcode, static_cast<uint8_t>(0xc0 | (from & 7) << 3 | (to & 7))});
}

void StubWriter::describe_code_so_far() {
  unwinding_.resize(code_.size() / protocol::kStubGranule, state_);
}

// The distance to the function's rsp can change only where a granule ends.
void StubWriter::emit_stack_move(ByteView instruction, int64_t lowered_by) {
  const bool is_first = code_.size() == entry_;
  const size_t end = round_up(code_.size() + instruction.size(), protocol::kStubGranule);
  code_.resize(end - instruction.size(), kNop);
  if (is_first) entry_ = code_.size();
  emit(instruction);
  describe_code_so_far();
  state_.stack_distance += lowered_by;
}

void StubWriter::move_stack(int64_t lowered_by) {
  std::array<uint8_t, 8> lea = {0x48, 0x8d, 0xa4, 0x24};  // lea N(%rsp), %rsp keeps the flags.
  for (unsigned i = 0; i < 4; ++i) lea.at(4 + i) = -lowered_by >> (8 * i);
  emit_stack_move(lea, lowered_by);
}

void StubWriter::emit_original(ByteView instruction) {
  const Instruction decoded = *Instruction::decode(instruction);
  if (decoded.is(ZYDIS_MNEMONIC_JMP)) return;
  if (decoded.is(ZYDIS_MNEMONIC_CALL)) {
    // The callee must return into the function, as it would alone.
    move_stack(8);
    return store_number(0, state_.return_address);
  }
  if (const std::optional<X86Register> loaded = decoded.loads_global_into())
    return emit_load_of_global(decoded, *loaded);
  const int64_t lowered_by = decoded.is(ZYDIS_MNEMONIC_PUSH)
                                 ? decoded.operand_width / 8
                                 : -decoded.constant_added_to(kRsp).value_or(0);
  if (lowered_by == 0) return emit(instruction);
  emit_stack_move(instruction, lowered_by);
}

// The global is out of a displacement's reach from here, so the result's register holds its
// address.
void StubWriter::emit_load_of_global(const Instruction& load, X86Register result) {
  emit({rex_for(kRax, result), static_cast<uint8_t>(0xb8 | (result & 7))});  // mov $N, reg
  emit_number(state_.return_address + *load.relative_target(), 8);
  ZydisEncoderRequest request;
  ZydisEncoderDecodedInstructionToEncoderRequest(&load, load.operands().all.data(),
                                                 load.operand_count_visible, &request);
  request.operands[1].mem.base = ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, result);
  request.operands[1].mem.displacement = 0;
  std::array<uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};
  ZyanUSize size = bytes.size();
  if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes.data(), &size)))
    fail("an instruction at {:#x} could not be moved", state_.return_address - load.length);
  emit(ByteView(bytes).first(size));
}

uint64_t StubWriter::table_address(uint32_t phase) const {
  return process_.shared_address + offsetof(protocol::Shared, table) + phase;
}

void StubWriter::store_number(int64_t offset, uint64_t value) {
  for (const int64_t half : {0, 4}) {
    emit_on_stack({0xc7}, 0, offset + half);  // movl $N, ...
    emit_number(value >> (8 * half), 4);
  }
}

void StubWriter::store_poison(int64_t offset, uint32_t phase, int64_t size) {
  for (int64_t at = 0; at < size;) {
    const int64_t width = size - at >= 4 ? 4 : 1;
    emit_on_stack({width == 4 ? uint8_t{0xc7} : uint8_t{0xc6}}, 0, offset + at);  // mov $N, ...
    emit(ByteView(&poison_.shared().table.at(phase + at), width));
    at += width;
  }
}

// The three registers of `rep movsb` wait at the top of the range, which is poisoned last.
void StubWriter::copy_poison(int64_t offset, uint32_t phase, int64_t size) {
  constexpr std::array kBorrowed = {kRsi, kRdi, kRcx};
  const int64_t copied = size - (8 * std::ssize(kBorrowed));
  for (size_t i = 0; i < kBorrowed.size(); ++i)
    emit_on_stack({0x48, 0x89}, kBorrowed.at(i), offset + copied + (8 * i));  // mov reg, ...
  emit_on_stack({0x48, 0x8d}, kRdi, offset);                                  // lea ..., %rdi
  emit({0x48, 0xbe});                                                         // mov $N, %rsi
  emit_number(table_address(phase), 8);
  emit({0xb9});  // mov $N, %ecx
  emit_number(copied, 4);
  emit({0xf3, 0xa4});  // rep movsb
  for (size_t i = 0; i < kBorrowed.size(); ++i)
    emit_on_stack({0x48, 0x8b}, kBorrowed.at(i), offset + copied + (8 * i));  // mov ..., reg
  store_poison(offset + copied, phase + copied, size - copied);
}

void StubWriter::write(const PoisonRanges& work, ByteView instruction, const StubContext& context) {
  // Up to this size, single stores take less time than `rep movsb` needs to start.
  constexpr int64_t kLargestStored = 128;
  if (work.follows_instruction) emit_original(instruction);
  for (const DepthRange range : work.ranges) {
    const int64_t offset = work.rsp_depth - range.deepest;
    const uint32_t phase = context.frame.phase + context.frame.size - range.deepest;
    if (range.size() <= kLargestStored) {
      store_poison(offset, phase, range.size());
    } else {
      copy_poison(offset, phase, range.size());
    }
  }
  if (!work.follows_instruction) emit_original(instruction);
}

// The function's frame is found through the anchor here, so no unwinder needs to follow rsp.
void StubWriter::write(const PoisonMeasured& work, ByteView instruction,
                       const StubContext& context) {
  constexpr int64_t kPushed = 32;
  if (work.is_ahead) {
    emit_original(instruction);
    const ByteView rest = context.code.subspan(state_.return_address - context.function);
    instruction = rest.first(Instruction::decode(rest)->length);
  }
  const Instruction decoded = *Instruction::decode(instruction);
  const std::optional<RegisterCopy> copy = decoded.register_copy();
  const std::optional<X86Register> size = decoded.register_taken_from(kRsp);
  if (copy) {
    emit_on_registers(kExchange, kRsp, copy->from);
  } else {
    emit(instruction);
  }
  emit({0x9c, 0x56, 0x57, 0x51});  // pushf; push %rsi; push %rdi; push %rcx

  // rcx becomes the old rsp.
  if (copy) {
    emit_on_registers(kMove, kRcx, copy->from);
  } else if (size) {
    emit_on_registers(kMove, kRcx, *size);
    emit({0x48, 0x8d, 0x4c, 0x0c, kPushed});  // lea 32(%rsp,%rcx), %rcx
  } else {
    emit_on_stack({0x48, 0x8d}, kRcx, kPushed - *decoded.constant_added_to(kRsp));
  }

  // The range [rdi, rcx) is cut to the part of the frame that has a place in the table.
  const auto load_depth_into_rsi = [&](int64_t depth) {  // lea N(anchor), %rsi
    emit({rex_for(kRsi, work.anchor.base), 0x8d,
          static_cast<uint8_t>(0x80 | kRsi << 3 | (work.anchor.base & 7))});
    emit_number(work.anchor.depth - depth, 4);
  };
  load_depth_into_rsi(8);
  emit({0x48, 0x39, 0xf1, 0x48, 0x0f, 0x47, 0xce});  // cmp %rsi, %rcx; cmova %rsi, %rcx
  emit_on_stack({0x48, 0x8d}, kRdi, kPushed);
  load_depth_into_rsi(context.frame.size);
  emit({0x48, 0x39, 0xf7, 0x73, 16, 0x48, 0xbf});  // cmp %rsi, %rdi; jae past the cut; mov $N, %rdi
  emit_number(process_.shared_address + offsetof(protocol::Shared, capped_frames), 8);
  emit({0xc6, 0x07, 1, 0x48, 0x89, 0xf7});  // movb $1, (%rdi); mov %rsi, %rdi
  emit({0x48, 0x29, 0xf9, 0x76, 0});        // sub %rdi, %rcx; jbe past the copy
  const size_t copy_start = code_.size();
  emit({0x48, 0xf7, 0xde, 0x48, 0x01, 0xfe});  // neg %rsi; add %rdi, %rsi
  emit({0x48, 0x03, 0x35, 4, 0, 0, 0});        // add the address below, %rsi
  emit({0xf3, 0xa4, 0xeb, 8});                 // rep movsb; jmp past the address
  emit_number(table_address(context.frame.phase), 8);
  code_[copy_start - 1] = code_.size() - copy_start;

  emit({0x59, 0x5f, 0x5e, 0x9d});  // pop %rcx; pop %rdi; pop %rsi; popf
  if (copy) {
    emit_on_registers(work.is_ahead ? kExchange : kMove, copy->from, kRsp);
  } else if (work.is_ahead && size) {
    emit_on_registers(kAdd, kRsp, *size);  // The function's own `sub` sets the flags again.
  } else if (work.is_ahead) {
    emit_on_stack({0x48, 0x8d}, kRsp, -*decoded.constant_added_to(kRsp));  // lea ..., %rsp
  }
}

void StubWriter::write(const InspectArguments& work, ByteView instruction,
                       const StubContext& context) {
  using protocol::NamedSinkCall;
  constexpr int64_t kRoom = protocol::kRedZone + sizeof(NamedSinkCall);
  move_stack(kRoom);
  emit_on_stack({rex_for(work.buffer, kRsp), 0x89}, work.buffer, offsetof(NamedSinkCall, buffer));
  emit_on_stack({rex_for(work.length, kRsp), 0x89}, work.length, offsetof(NamedSinkCall, length));
  store_number(offsetof(NamedSinkCall, return_address), state_.return_address);
  store_number(offsetof(NamedSinkCall, sink), std::bit_cast<uint64_t>(context.sink));
  emit({0xff, 0x15, 2, 0, 0, 0, 0xeb, 8});  // call *2(%rip); jmp past the address
  emit_number(process_.named_sink_entry, 8);
  move_stack(-kRoom);
  emit_original(instruction);
}

}  // namespace padlens::x86_64
