// The pass follows rsp exactly through a prologue, which is straight code but for a probing loop.
// In the body that follows, rsp is at least that deep, which is all that the pass needs of it.
#include "target/arch/x86_64/frame_survey.h"

#include <algorithm>

#include "model/bits.h"
#include "protocol.h"

namespace padlens::x86_64 {
namespace {

constexpr auto kRedZoneSize = static_cast<int64_t>(protocol::kRedZone);
// -fstack-clash-protection allocates a page at a time.
constexpr int64_t kProbeStep = 4096;

bool moves_block(const Instruction& instruction) {
  constexpr std::array kMoves = {
      ZYDIS_MNEMONIC_PUSH,    ZYDIS_MNEMONIC_MOVUPS,  ZYDIS_MNEMONIC_MOVAPS,
      ZYDIS_MNEMONIC_MOVDQU,  ZYDIS_MNEMONIC_MOVDQA,  ZYDIS_MNEMONIC_VMOVUPS,
      ZYDIS_MNEMONIC_VMOVAPS, ZYDIS_MNEMONIC_VMOVDQU, ZYDIS_MNEMONIC_VMOVDQA};
  return std::ranges::count(kMoves, instruction.mnemonic) > 0;
}

bool writes(const Instruction& instruction, X86Register wanted) {
  return std::ranges::count(instruction.written_registers(), wanted) > 0;
}

bool stores_by_pointer(const Instruction& instruction) {
  const std::optional<StackOperand> local = instruction.stack_operand();
  return (!local || local->has_index) &&
         std::ranges::any_of(instruction.operands(), [](const ZydisDecodedOperand& operand) {
           return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && is_written(operand) &&
                  operand.mem.base != ZYDIS_REGISTER_RIP;
         });
}

class Surveyor {
 public:
  explicit Surveyor(const FunctionCode& code) : code_(code) {}

  FrameSurvey run() {
    if (!sweep(code_.main)) return {};
    is_in_prologue_ = false;
    for (const CodePiece& part : code_.cold_parts) {
      if (!sweep(part)) return {};
    }
    survey_.is_decoded = true;
    std::ranges::sort(survey_.landings);
    const int64_t size = std::max(deepest_rsp_ + below_rsp_, deepest_through_rbp_);
    if (uses_stack_) survey_.set_size(static_cast<int64_t>(round_up(size, 8)), grows_);
    survey_.makes_room =
        survey_.uses_red_zone || std::ssize(survey_.allocations) > (survey_.pushed_word ? 1 : 0);
    survey_.may_copy_locals = survey_.sets_frame_pointer_at.has_value();
    return std::move(survey_);
  }

 private:
  bool sweep(const CodePiece& piece) {
    for (size_t at = 0; at < piece.bytes.size();) {
      const std::optional<Instruction> instruction = Instruction::decode(piece.bytes.subspan(at));
      if (!instruction) return false;
      note_targets(*instruction, piece.address + at);
      const bool moves_rsp = &piece == &code_.main && follow_rsp(*instruction, at);
      if (&piece != &code_.main) note_cold_allocation(*instruction);
      if (!moves_rsp) note_stack_use(*instruction, at);
      at += instruction->length;
    }
    return true;
  }

  void note_cold_allocation(const Instruction& instruction) {
    const std::optional<RegisterCopy> copy = instruction.register_copy();
    survey_.has_unproved_allocation |=
        instruction.register_taken_from(kRsp) ||
        (copy && copy->to == kRsp && copy->from != kRbp && !grows_) ||
        (survey_.allocations.empty() && instruction.constant_added_to(kRsp).value_or(0) < 0);
  }

  void note_targets(const Instruction& instruction, uint64_t address) {
    const std::optional<int64_t> distance = instruction.relative_target();
    if (!distance && !instruction.is_jump()) return;
    const uint64_t target = address + instruction.length + distance.value_or(0);
    const auto holds_target = [&](const CodePiece& piece) {
      return target - piece.address < piece.bytes.size();
    };
    const bool is_direct = instruction.raw.imm[0].is_relative != 0;
    // A direct jump elsewhere may be to a part of the function that has lost its symbol.
    const auto is_known = [&] {
      return is_direct &&
             (holds_target(code_.main) || std::ranges::any_of(code_.cold_parts, holds_target) ||
              code_.is_function_start(target));
    };
    if (instruction.is_jump() && !is_known()) survey_.blind_jumps.push_back(address);
    // A call of the function itself gets a new frame.
    if (distance && holds_target(code_.main) &&
        (instruction.is_jump() || target != code_.main.address))
      survey_.landings.push_back(target - code_.main.address);
  }

  void note_stack_use(const Instruction& instruction, uint32_t offset) {
    const std::optional<RegisterCopy> copy = instruction.register_copy();
    if (copy && copy->from == kRsp && survey_.sets_frame_pointer_at != offset)
      uses_stack_ = survey_.passes_locals_on = true;
    const std::optional<StackOperand> operand = instruction.stack_operand();
    if (!operand || (operand->base == kRbp && !survey_.sets_frame_pointer_at)) return;
    // `or $0` only touches a page, for -fstack-clash-protection.
    if (instruction.is(ZYDIS_MNEMONIC_OR) && instruction.raw.imm[0].size != 0 &&
        instruction.raw.imm[0].value.u == 0)
      return;
    uses_stack_ = true;
    survey_.passes_locals_on |= instruction.is(ZYDIS_MNEMONIC_LEA) || moves_block(instruction);
    const int64_t below_rsp =
        (operand->base == kRbp ? kFramePointerDepth - depth_ : 0) - operand->displacement;
    // No data can lie past the red zone. An address there is a probe, or a probing loop's limit.
    if (below_rsp <= 0 ||
        (below_rsp > kRedZoneSize && operand->base == kRsp && !operand->has_index))
      return;
    survey_.uses_red_zone = true;
    const int64_t reach = std::min(below_rsp, kRedZoneSize);
    if (operand->base == kRsp) below_rsp_ = std::max(below_rsp_, reach);
    if (operand->base == kRbp)
      deepest_through_rbp_ = std::max(deepest_through_rbp_, depth_ + reach);
  }

  // Returns whether the instruction adds a constant to rsp, and so names no data.
  bool follow_rsp(const Instruction& instruction, uint32_t offset) {
    const std::optional<int64_t> added = instruction.constant_added_to(kRsp);
    if (added && *added < 0) {
      note_constant_allocation(offset, -*added);
    } else if (lowers_rsp_by_register(instruction)) {
      add_measured(offset);
    } else if (instruction.register_copy() == RegisterCopy{.to = kRbp, .from = kRsp} &&
               has_just_saved_rbp_ && !survey_.sets_frame_pointer_at) {
      survey_.sets_frame_pointer_at = offset;
      if (survey_.realignment) survey_.realignment->depth_after += kFramePointerDepth - depth_;
      knows_rbp_ = true;
      is_in_prologue_ = true;
      set_depth(kFramePointerDepth);
    } else if (is_in_prologue_) {
      follow_prologue(instruction, offset, added.value_or(0));
    }
    if (added || instruction.is(ZYDIS_MNEMONIC_PUSH))
      has_just_saved_rbp_ = instruction.is_push_of(kRbp);
    has_called_ |= instruction.is(ZYDIS_MNEMONIC_CALL);
    if (instruction.falls_through()) {
      straight_code_.push_back(offset);
    } else {
      straight_code_.clear();
      has_branched_ = true;
    }
    return added.has_value();
  }

  void follow_prologue(const Instruction& instruction, uint32_t offset, int64_t freed) {
    if (instruction.is_push_of(kRax) && !has_branched_ && survey_.allocations.empty()) {
      survey_.pushed_word = depth_;
      survey_.allocations.push_back({.kind = Allocation::Kind::kPush,
                                     .offset = offset,
                                     .depth = depth_,
                                     .size = 8,
                                     .knows_rbp = knows_rbp_});
    }
    if (instruction.is(ZYDIS_MNEMONIC_PUSH)) set_depth(depth_ + 8);
    if (instruction.is(ZYDIS_MNEMONIC_POP)) freed = 8;
    depth_ -= freed;
    if (const uint64_t alignment = instruction.alignment_given_to(kRsp)) {
      survey_.realignment = {.alignment = alignment, .depth_before = depth_, .depth_after = depth_};
      knows_rbp_ = false;
    }
    follow_probing_loop(instruction);
  }

  // gcc and clang both put the loop's last depth in r11, and step rsp down until it gets there.
  void follow_probing_loop(const Instruction& instruction) {
    const std::optional<StackOperand> operand = instruction.stack_operand();
    const bool is_limit = instruction.is(ZYDIS_MNEMONIC_LEA) && operand && operand->base == kRsp &&
                          operand->displacement <= -kProbeStep && writes(instruction, kR11);
    if (is_limit) r11_depth_ = depth_ - operand->displacement;
    if (instruction.register_copy() == RegisterCopy{.to = kR11, .from = kRsp}) r11_depth_ = depth_;
    if (r11_depth_) *r11_depth_ -= instruction.constant_added_to(kR11).value_or(0);
    if (instruction.falls_through()) return;
    const bool ends_loop = is_in_probing_loop_ && instruction.is(ZYDIS_MNEMONIC_JNZ) &&
                           instruction.relative_target() < 0;
    if (ends_loop) set_depth(*r11_depth_);
    is_in_prologue_ = ends_loop;
    is_in_probing_loop_ = false;
    r11_depth_.reset();
  }

  void note_constant_allocation(uint32_t offset, int64_t size) {
    if (!is_in_prologue_ && !resume_prologue(offset)) {
      // In the body, anything smaller is room for the arguments of a call.
      if (size >= kProbeStep) add_measured(offset);
      return;
    }
    Allocation allocation{.offset = offset, .depth = depth_, .size = size, .knows_rbp = knows_rbp_};
    is_in_probing_loop_ = r11_depth_ > depth_ && size >= kProbeStep;
    if (is_in_probing_loop_ && !survey_.sets_frame_pointer_at)
      allocation.anchor = {.base = kR11, .depth = *r11_depth_};
    if (is_in_probing_loop_) allocation.kind = Allocation::Kind::kMeasured;
    // Eight more bytes only align the arguments that are about to be pushed.
    if (size > 8 || survey_.allocations.empty()) survey_.allocations.push_back(allocation);
    set_depth(depth_ + size);
  }

  // A shrink-wrapped function builds its frame after a branch. Its unwind table has the depth.
  bool resume_prologue(uint32_t offset) {
    if (survey_.sets_frame_pointer_at || (has_called_ && !survey_.allocations.empty()))
      return false;
    const std::optional<FrameRule> rule = code_.frame_rule_at(code_.main.address + offset);
    if (!rule || rule->cfa_register != protocol::kStackPointer) return false;
    depth_ = rule->cfa_offset;
    return is_in_prologue_ = true;
  }

  void add_measured(uint32_t offset) {
    survey_.has_unproved_allocation |= !survey_.sets_frame_pointer_at;
    if (!survey_.sets_frame_pointer_at) return;
    grows_ = true;
    survey_.allocations.push_back({.kind = Allocation::Kind::kMeasured, .offset = offset});
    if (!straight_code_.empty()) survey_.allocations.back().previous = straight_code_.back();
  }

  // `mov rsp, reg` also switches stacks. It allocates only if the code just before it took the
  // register from rsp, lowered it, and stored through no register but rsp and rbp.
  bool lowers_rsp_by_register(const Instruction& instruction) {
    if (instruction.register_taken_from(kRsp)) return true;
    const std::optional<RegisterCopy> last = instruction.register_copy();
    if (!last || last->to != kRsp) return false;
    X86Register holder = last->from;
    bool is_lowered = false;
    bool has_stored = false;
    for (auto offset = straight_code_.rbegin(); offset != straight_code_.rend(); ++offset) {
      const Instruction earlier = *Instruction::decode(code_.main.bytes.subspan(*offset));
      if (const auto copy = earlier.register_copy(); copy && copy->to == holder) {
        holder = copy->from;
        if (holder == kRsp && !has_stored) return is_lowered;
        if (holder == kRsp) break;
      } else if (earlier.register_taken_from(holder) || earlier.alignment_given_to(holder) != 0 ||
                 earlier.constant_added_to(holder).value_or(0) < 0) {
        is_lowered = true;
      } else if (writes(earlier, holder) || writes(earlier, kRsp)) {
        break;
      }
      has_stored |= stores_by_pointer(earlier);
    }
    survey_.has_unproved_allocation |= is_lowered;
    return false;
  }

  void set_depth(int64_t depth) {
    depth_ = depth;
    deepest_rsp_ = std::max(deepest_rsp_, depth);
  }

  const FunctionCode& code_;
  FrameSurvey survey_;
  // Of rsp: exact in a prologue, and what that left it at afterwards.
  int64_t depth_ = 8;
  int64_t deepest_rsp_ = 8;
  int64_t below_rsp_ = 0;
  int64_t deepest_through_rbp_ = 0;
  std::optional<int64_t> r11_depth_;
  // The offsets of the instructions since the last branch or call.
  std::vector<uint32_t> straight_code_;
  bool is_in_prologue_ = true;
  bool is_in_probing_loop_ = false;
  bool knows_rbp_ = false;
  bool has_just_saved_rbp_ = false;
  bool has_branched_ = false;
  bool has_called_ = false;
  bool grows_ = false;
  bool uses_stack_ = false;
};

}  // namespace

FrameSurvey survey_function(const FunctionCode& code) { return Surveyor(code).run(); }

}  // namespace padlens::x86_64
