#include "target/arch/aarch64/stub_writer.h"

#include <bit>

#include "target/arch/aarch64/assembler.h"

namespace padlens::aarch64 {

using namespace assemble;

Instruction StubWriter::begin(uint32_t offset, const StubContext& context) {
  pc_ = context.function + offset;
  // python/padlens/gdb_stubs.py knows a stub by these, so that GDB can step over it.
  constexpr uint32_t kMark = 0x00005ad1;
  emit(pc_ + kInstructionSize);
  emit((pc_ + kInstructionSize) >> 32);
  emit(kMark);
  stubs_.push_back({.function = context.function, .hook = pc_, .first = words_.size()});
  describe(0);
  return Instruction::at(context.code, offset);
}

void StubWriter::end() {
  emit_jump_to(stubs_.back().hook + kInstructionSize);
  stubs_.back().end = words_.size();
}

size_t StubWriter::emit(uint32_t word) {
  words_.push_back(word);
  return words_.size() - 1;
}

void StubWriter::emit_number(Register to, uint64_t value) {
  for (unsigned place = 0; place < 4; ++place) {
    const auto part = static_cast<uint16_t>(value >> (16 * place));
    if (place == 0 || part != 0) emit(move_wide(to, part, place));
  }
}

// The constant lies within 2^24 of zero.
void StubWriter::emit_add(Register to, Register from, int64_t constant) {
  emit(add(to, from, constant % 4096));
  if (constant / 4096 != 0) emit(add(to, to, constant / 4096 * 4096));
}

void StubWriter::emit_jump_to(uint64_t target) { references_.push_back({emit(jump(0)), target}); }

void StubWriter::land_here(size_t jump) {
  words_[jump] = with_distance({words_[jump]}, (std::ssize(words_) - jump) * kInstructionSize);
}

// It holds from the next instruction on.
void StubWriter::describe(int64_t stack_distance) {
  unwinding_.push_back({.offset = size(), .pc = pc_, .stack_distance = stack_distance});
}

void StubWriter::emit_original(Instruction original) {
  if (const std::optional<int64_t> distance = original.jump_distance()) {
    // A conditional jump has a short reach, so it leads to a plain one.
    const size_t taken = emit(original.word);
    const size_t not_taken = emit(jump(0));
    land_here(taken);
    emit_jump_to(pc_ + *distance);
    land_here(not_taken);
  } else if (const std::optional<uint64_t> address = original.formed_address(pc_)) {
    emit_number(original.field(0, 5), *address);
  } else {
    emit(original.word);
  }
  pc_ = stubs_.back().hook + kInstructionSize;
  describe(0);
}

// From the top down, as a stack grows. `size` is a positive number of words, in bytes.
void StubWriter::emit_copy(Register from, Register to, Register size, Register word) {
  const size_t again = emit(add(size, size, -8));
  emit(load_indexed(word, from, size));
  emit(store_indexed(word, to, size));
  emit(with_distance({jump_unless_zero(size)},
                     (static_cast<int64_t>(again) - std::ssize(words_)) * kInstructionSize));
}

uint64_t StubWriter::table_address(uint32_t phase) const {
  return process_.shared_address + offsetof(protocol::Shared, table) + phase;
}

void StubWriter::add_poisoning(const Allocation& allocation, const StubContext& context) {
  const Instruction original = begin(allocation.offset, context);
  std::visit([&](const auto& extent) { write(extent, original, context.frame); },
             allocation.extent);
  end();
}

void StubWriter::write(const FixedAllocation& allocation, Instruction original, FramePoison frame) {
  constexpr int64_t kRoom = 32;
  const int64_t bottom = allocation.depth + allocation.size;
  const int64_t deepest = std::min<int64_t>(bottom - allocation.written, frame.size);
  emit_original(original);
  emit(push_pair(0, 1, kRoom));
  describe(kRoom);
  emit(store_pair(2, 3, kStackPointer, 16));
  emit_number(0, table_address(frame.phase + frame.size - deepest));
  emit_number(1, kRoom + bottom - deepest);
  emit(add_register(1, kStackPointer, 1));
  emit_number(2, deepest - allocation.depth);
  emit_copy(0, 1, 2, 3);
  emit(load_pair(2, 3, kStackPointer, 16));
  emit(pop_pair(0, 1, kRoom));
  describe(0);
}

// The function's frame is found through another register here, so no unwinder needs to follow the
// stack pointer.
void StubWriter::write(const MeasuredAllocation& allocation, Instruction original,
                       FramePoison frame) {
  const Arithmetic arithmetic = original.arithmetic().value();
  std::vector<Register> free = {0, 1, 2, 3, 4, 5, 6};
  for (const Register used : {arithmetic.from, arithmetic.other, allocation.top.cfa_register})
    std::erase(free, used);
  const auto [high, low, source, spare] = std::tuple(free[0], free[1], free[2], free[3]);

  // The instruction is first run on other registers: [low, high) are the bytes that it would make.
  emit(push_pair(high, low, 16));
  emit(add(high, kStackPointer, 16));
  emit((original.word & ~0x3ffU) |
       (arithmetic.from == kStackPointer ? high : arithmetic.from) << 5 | low);
  emit(low_four_bits(high, low));
  const size_t is_misaligned = emit(jump_unless_zero(high));
  emit(subtract(high, kStackPointer, low));
  const size_t makes_no_room = emit(jump_if_negative(high));

  // The borrowed registers move out of those bytes, to below them.
  emit(add(high, kStackPointer, 16));
  emit(add(kStackPointer, low, -32));
  emit(store_pair(source, spare, kStackPointer, 16));
  emit(load_pair(source, spare, high, -16));
  emit(store_pair(source, spare, kStackPointer, 0));

  // They are cut to the part of the frame that has a place in the table.
  emit_add(source, allocation.top.cfa_register, allocation.top.cfa_offset);
  emit(subtract(spare, source, high));
  const size_t is_above_frame = emit(jump_if_negative(spare));
  emit_add(source, source, -int64_t{frame.size});
  emit(subtract(spare, low, source));
  const size_t is_within_cap = emit(jump_unless_negative(spare));
  emit_number(spare, process_.shared_address + offsetof(protocol::Shared, capped_frames));
  emit_number(low, 1);
  emit(store_byte(low, spare));
  emit(add(low, source, 0));
  land_here(is_within_cap);
  emit(subtract(spare, low, source));
  emit_number(source, table_address(frame.phase));
  emit(add_register(source, source, spare));
  emit(subtract(high, high, low));
  emit(add(spare, high, -8));
  const size_t has_nothing_left = emit(jump_if_negative(spare));
  emit_copy(source, low, high, spare);
  land_here(is_above_frame);
  land_here(has_nothing_left);
  emit(load_pair(source, spare, kStackPointer, 16));
  emit(pop_pair(high, low, 32));
  emit_jump_to(pc_ + kInstructionSize);

  land_here(is_misaligned);
  land_here(makes_no_room);
  emit(pop_pair(high, low, 16));
  emit_original(original);
}

void StubWriter::add_inspection(uint32_t offset, SinkArguments arguments,
                                const StubContext& context) {
  using protocol::NamedSinkCall;
  constexpr Register kScratch = 16;
  constexpr int64_t kRoom = sizeof(NamedSinkCall) + 16;
  const Instruction original = begin(offset, context);
  emit(push_pair(arguments.buffer - 1, arguments.length - 1, kRoom));
  describe(kRoom);
  emit(store_pair(kScratch, kLinkRegister, kStackPointer, sizeof(NamedSinkCall)));
  unwinding_.push_back(
      {.offset = size(), .pc = pc_, .stack_distance = kRoom, .has_saved_link = true});
  emit_number(kScratch, pc_);
  emit_number(kLinkRegister, std::bit_cast<uint64_t>(context.sink));
  emit(store_pair(kScratch, kLinkRegister, kStackPointer, offsetof(NamedSinkCall, return_address)));
  emit_number(kScratch, process_.named_sink_entry);
  emit(call(kScratch));
  emit(load_pair(kScratch, kLinkRegister, kStackPointer, sizeof(NamedSinkCall)));
  emit(add(kStackPointer, kStackPointer, kRoom));
  describe(0);
  emit_original(original);
  end();
}

StubWriter::Placed StubWriter::placed_at(uint64_t address) const {
  Placed placed{words_, std::vector(stubs_.size(), true)};
  size_t stub = 0;
  for (const auto [word, target] : references_) {
    while (word >= stubs_[stub].end) ++stub;
    const auto distance = static_cast<int64_t>(target - address - (word * kInstructionSize));
    // The way into a stub is longer or shorter than the way back by less than the stub's size.
    if (std::abs(distance) >= kJumpReach - 4096) placed.is_usable[stub] = false;
    placed.words[word] = jump(distance);
  }
  return placed;
}

}  // namespace padlens::aarch64
