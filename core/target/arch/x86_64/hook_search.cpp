#include "target/arch/x86_64/hook_search.h"

#include <algorithm>
#include <bit>
#include <set>

#include "protocol.h"

namespace padlens::x86_64 {
namespace {

// Whether the instruction does the same in a stub as in its place. But for a plain load of a
// global, it must not depend on its own address. It must not use a pointer that may be bad, since a
// handler may look at where the fault was.
bool can_be_moved(const Instruction& instruction, bool has_frame_pointer) {
  constexpr std::array kPlainKinds = {
      ZYDIS_CATEGORY_DATAXFER,   ZYDIS_CATEGORY_BINARY, ZYDIS_CATEGORY_LOGICAL, ZYDIS_CATEGORY_PUSH,
      ZYDIS_CATEGORY_LOGICAL_FP, ZYDIS_CATEGORY_SHIFT,  ZYDIS_CATEGORY_CMOV,    ZYDIS_CATEGORY_SSE,
      ZYDIS_CATEGORY_AVX,        ZYDIS_CATEGORY_AVX2};
  if (const auto loaded = instruction.loads_global_into()) return loaded != kRsp && loaded != kRbp;
  const bool is_plain = std::ranges::count(kPlainKinds, instruction.meta.category) > 0 ||
                        instruction.is(ZYDIS_MNEMONIC_LEA);
  if (!is_plain || instruction.is(ZYDIS_MNEMONIC_DIV) || instruction.is(ZYDIS_MNEMONIC_IDIV) ||
      instruction.relative_target())
    return false;
  return std::ranges::all_of(instruction.operands(), [&](const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && is_written(operand)) {
      // GDB finds the end of a prologue only if it still sees rbp being set.
      const std::optional<X86Register> written = general_register(operand.reg.value);
      return written != kRbp && (written != kRsp || instruction.is(ZYDIS_MNEMONIC_PUSH));
    }
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN)
      return true;
    const bool is_canary =
        operand.mem.segment == ZYDIS_REGISTER_FS && operand.mem.base == ZYDIS_REGISTER_NONE;
    const bool is_local = operand.mem.base == ZYDIS_REGISTER_RSP ||
                          (operand.mem.base == ZYDIS_REGISTER_RBP && has_frame_pointer);
    return operand.mem.index == ZYDIS_REGISTER_NONE && (is_local || is_canary);
  });
}

// Which bytes of the frame are still fresh, as a walk goes on.
struct FreshBytes {
  std::vector<DepthRange> ranges;
  // Of each register that is known to point into the frame. rsp always is.
  std::array<std::optional<int64_t>, 16> depths;
  // Another register may hold an address in the frame, so a store through one cannot be placed.
  bool has_escaped = false;

  bool try_hook(const Instruction& instruction, uint32_t offset, const PlaceHook& place) const {
    if (ranges.empty()) return true;
    const int64_t lowered = -instruction.constant_added_to(kRsp).value_or(0);
    const PoisonRanges work{.ranges = ranges,
                            .rsp_depth = *depths[kRsp] + std::max<int64_t>(lowered, 0),
                            .follows_instruction = lowered > 0};
    // Past the red zone, the bytes are not the function's yet.
    return ranges.front().deepest <= work.rsp_depth + static_cast<int64_t>(protocol::kRedZone) &&
           (lowered > 0 || can_be_moved(instruction, depths[kRbp].has_value())) &&
           place({offset, work});
  }

  // Returns false if the fresh bytes after the instruction are not known.
  bool pass(const Instruction& instruction, uint32_t /*offset*/) {
    if (instruction.is(ZYDIS_MNEMONIC_NOP)) return true;
    int64_t& rsp_depth = *depths[kRsp];
    if (const std::optional<int64_t> added = instruction.constant_added_to(kRsp)) {
      rsp_depth -= *added;
      return *added < 0;
    }
    if (instruction.alignment_given_to(kRsp) != 0) return pass_realignment();
    if (const auto copy = instruction.register_copy(); copy && copy->to != kRsp) {
      depths.at(copy->to) = depths.at(copy->from);
      return true;
    }
    const Instruction::Operands operands = instruction.operands();
    if (const auto local = instruction.stack_operand();
        instruction.is(ZYDIS_MNEMONIC_LEA) && local && !local->has_index &&
        depths.at(local->base) && instruction.operand_width == 64) {
      const X86Register pointer = *general_register(operands.all[0].reg.value);
      if (pointer == kRsp) return false;
      depths.at(pointer) = *depths.at(local->base) - local->displacement;
      return true;
    }
    if (instruction.is(ZYDIS_MNEMONIC_PUSH) && instruction.operand_width == 64) {
      has_escaped |= operands.all[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                     depth_of(operands.all[0].reg.value).has_value();
      rsp_depth += 8;
      take_out({.deepest = rsp_depth, .end = rsp_depth - 8});
      return true;
    }
    // Addresses are formed from the registers as they were before the instruction.
    for (const ZydisDecodedOperand& operand : operands) {
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && depth_of(operand.reg.value))
        has_escaped = true;
    }
    for (const ZydisDecodedOperand& operand : operands) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && !pass_memory(instruction, operand))
        return false;
    }
    for (const X86Register written : instruction.written_registers()) {
      if (written == kRsp) return false;
      depths.at(written).reset();
    }
    return true;
  }

  // rsp drops by an unknown distance. What is below it stays fresh only if all of that was.
  bool pass_realignment() {
    const int64_t rsp_depth = *depths[kRsp];
    if (ranges.front().end > rsp_depth || ranges.front().deepest <= rsp_depth) return false;
    ranges = {{.deepest = ranges.front().deepest, .end = rsp_depth}};
    depths = {};
    depths[kRsp] = rsp_depth;
    has_escaped = true;
    return true;
  }

  bool pass_memory(const Instruction& instruction, const ZydisDecodedOperand& operand) {
    const std::optional<int64_t> base = depth_of(operand.mem.base);
    const bool is_in_frame = base || depth_of(operand.mem.index);
    if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) has_escaped |= is_in_frame;
    if (!is_written(operand)) return true;
    if (!is_in_frame) return !has_escaped;
    // XSAVE and the instructions on strings write more than their operand says.
    constexpr unsigned kWidestStore = 512;
    const ZydisInstructionCategory kind = instruction.meta.category;
    if (operand.mem.index != ZYDIS_REGISTER_NONE || operand.size == 0 ||
        operand.size > kWidestStore || operand.visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT ||
        kind == ZYDIS_CATEGORY_BITBYTE)
      return false;
    const int64_t deepest = *base - operand.mem.disp.value;
    take_out({.deepest = deepest, .end = deepest - (operand.size / 8)});
    return true;
  }

  std::optional<int64_t> depth_of(ZydisRegister named) const {
    const std::optional<X86Register> whole = general_register(named);
    return whole ? depths.at(*whole) : std::nullopt;
  }

  void take_out(DepthRange written) {
    std::vector<DepthRange> left;
    for (const DepthRange range : ranges) {
      const DepthRange below{.deepest = range.deepest, .end = std::max(range.end, written.deepest)};
      const DepthRange above{.deepest = std::min(range.deepest, written.end), .end = range.end};
      if (below.size() > 0) left.push_back(below);
      if (above.size() > 0) left.push_back(above);
    }
    ranges = std::move(left);
  }
};

// Which registers still hold a named sink's two arguments, with a bit for each.
struct ArgumentRegisters {
  unsigned buffer = 0;
  unsigned length = 0;
  std::optional<uint32_t> sets_frame_pointer_at;
  bool may_move_branches = false;
  bool has_frame_pointer = false;
  bool has_used_memory = false;

  bool try_hook(const Instruction& instruction, uint32_t offset, const PlaceHook& place) const {
    const InspectArguments work{.buffer = static_cast<X86Register>(std::countr_zero(buffer)),
                                .length = static_cast<X86Register>(std::countr_zero(length))};
    // A path that returns with no call, and no load through a pointer, never sees the buffer.
    if (instruction.is(ZYDIS_MNEMONIC_RET)) return !has_used_memory;
    const bool is_movable_branch =
        may_move_branches && instruction.raw.imm[0].is_relative != 0 &&
        (instruction.is(ZYDIS_MNEMONIC_CALL) || instruction.is(ZYDIS_MNEMONIC_JMP));
    return (is_movable_branch || instruction.constant_added_to(kRsp) ||
            can_be_moved(instruction, has_frame_pointer)) &&
           place({offset, work});
  }

  bool pass(const Instruction& instruction, uint32_t offset) {
    has_frame_pointer |= offset == sets_frame_pointer_at;
    has_used_memory |=
        !instruction.is(ZYDIS_MNEMONIC_NOP) &&
        std::ranges::any_of(instruction.operands(), [](const ZydisDecodedOperand& operand) {
          return operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                 operand.mem.base != ZYDIS_REGISTER_RSP;
        });
    const std::optional<RegisterCopy> copy = instruction.register_copy();
    for (unsigned* holders : {&buffer, &length}) {
      const bool is_copied = copy && (*holders >> copy->from & 1) != 0;
      for (const X86Register written : instruction.written_registers())
        *holders &= ~(1U << written);
      if (is_copied) *holders |= 1U << copy->to;
    }
    return buffer != 0 && length != 0;
  }
};

class Walk {
 public:
  Walk(const FunctionCode& code, const FrameSurvey& survey, const PlaceHook& place)
      : code_(code), survey_(survey), place_(place) {}

  // Goes on from `offset` until each path has a hook. `branches` is how many lead there: the one
  // that the walk has just taken, if any.
  template <typename State>
  bool from(uint32_t offset, State state, ptrdiff_t branches = 0) {
    for (; steps_left_-- > 0 && offset < code_.main.bytes.size(); branches = 0) {
      if (has_other_way_in(offset, branches)) return false;
      const Instruction instruction = instruction_at(offset);
      if (state.try_hook(instruction, offset, place_)) return true;
      const uint32_t next = offset + instruction.length;
      if (instruction.is_jump() && instruction.raw.imm[0].is_relative != 0) {
        const int64_t target = next + *instruction.relative_target();
        // The likely path falls through. A hook on the other alone would only hide the gap.
        return (!instruction.is_conditional_jump() || from(next, state)) &&
               is_only_jumped_to(target) && from(target, std::move(state), 1);
      }
      if (!instruction.falls_through() || !state.pass(instruction, offset)) return false;
      offset = next;
    }
    return false;
  }

  Instruction instruction_at(uint32_t offset) const {
    return Instruction::decode(code_.main.bytes.subspan(offset)).value();
  }

 private:
  // An instruction has one frame size, whichever way control reaches it. So a jump through a table
  // or a pointer can land only where the unwind table has the same rule as at the jump.
  bool has_other_way_in(uint32_t offset, ptrdiff_t known_branches) const {
    if (std::ranges::ssize(std::ranges::equal_range(survey_.landings, offset)) > known_branches)
      return true;
    if (survey_.blind_jumps.empty()) return false;
    const std::optional<FrameRule> here = code_.frame_rule_at(code_.main.address + offset);
    return !here || std::ranges::any_of(survey_.blind_jumps, [&](uint64_t jump) {
      return code_.frame_rule_at(jump).value_or(*here) == here;
    });
  }

  // Whether the last instruction before it, padding aside, never goes on to the next.
  bool is_only_jumped_to(int64_t target) const {
    if (target <= 0 || target >= std::ssize(code_.main.bytes)) return false;
    bool is_cut_off = false;
    int64_t at = 0;
    while (at < target) {
      const Instruction instruction = instruction_at(at);
      const bool is_padding =
          instruction.is(ZYDIS_MNEMONIC_NOP) && !std::ranges::binary_search(survey_.landings, at);
      if (!is_padding)
        is_cut_off = instruction.is(ZYDIS_MNEMONIC_JMP) || instruction.is(ZYDIS_MNEMONIC_RET);
      at += instruction.length;
    }
    return at == target && is_cut_off;
  }

  const FunctionCode& code_;
  const FrameSurvey& survey_;
  const PlaceHook& place_;
  // A hook far from the allocation would come too late to be of use.
  int steps_left_ = 48;
};

bool hook_allocation(const Allocation& allocation, const FunctionCode& code,
                     const FrameSurvey& survey, const PlaceHook& place) {
  Walk walk(code, survey, place);
  if (allocation.kind == Allocation::Kind::kMeasured) {
    return place({allocation.offset, PoisonMeasured{.anchor = allocation.anchor}}) ||
           (allocation.previous && can_be_moved(walk.instruction_at(*allocation.previous), true) &&
            place({*allocation.previous,
                   PoisonMeasured{.anchor = allocation.anchor, .is_ahead = true}}));
  }
  if (allocation.depth >= survey.frame_size) return true;  // It lies past the cap.
  FreshBytes fresh{
      .ranges = {{.deepest = std::min(allocation.depth + allocation.size, survey.frame_size),
                  .end = allocation.depth}},
      .has_escaped = true};
  fresh.depths[kRsp] = allocation.depth;
  if (allocation.knows_rbp) fresh.depths[kRbp] = kFramePointerDepth;
  const Instruction instruction = walk.instruction_at(allocation.offset);
  if (allocation.kind == Allocation::Kind::kFixed &&
      fresh.try_hook(instruction, allocation.offset, place))
    return true;
  *fresh.depths[kRsp] += allocation.size;
  return walk.from(allocation.offset + instruction.length, std::move(fresh));
}

// Tries the search with slots that are clear of the heap, and then with any.
bool with_each_reach(const PlaceHook& place, const std::function<bool(const PlaceHook&)>& search) {
  std::set<uint32_t> hooked;
  return std::ranges::any_of(std::array{Reach::kClearOfHeap, Reach::kAnywhere}, [&](Reach reach) {
    return search([&](Hook hook) {
      hook.reach = reach;
      // The first search may have covered some of the paths.
      return hooked.contains(hook.offset) || (place(hook) && hooked.insert(hook.offset).second);
    });
  });
}

}  // namespace

bool hook_frame(const FunctionCode& code, const FrameSurvey& survey, const PlaceHook& place) {
  if (survey.uses_red_zone) {
    // Only at the entry is it certain that nothing below rsp is in use.
    FreshBytes all{.ranges = {{.deepest = survey.fixed_size, .end = 8}}};
    all.depths[kRsp] = 8;
    return with_each_reach(place,
                           [&](const PlaceHook& within_reach) {
                             return Walk(code, survey, within_reach).from(0, all);
                           }) &&
           !survey.has_unproved_allocation &&
           std::ranges::count(survey.allocations, Allocation::Kind::kMeasured, &Allocation::kind) ==
               0;
  }
  std::vector<Allocation> allocations = survey.allocations;
  std::erase_if(allocations, [&](const Allocation& allocation) {
    return allocation.kind == Allocation::Kind::kPush && !survey.pushed_word;
  });
  bool is_covered = !allocations.empty() && !survey.has_unproved_allocation;
  // A measured allocation has only two instructions to choose from, so it chooses first.
  std::ranges::stable_partition(allocations, [](const Allocation& allocation) {
    return allocation.kind == Allocation::Kind::kMeasured;
  });
  for (const Allocation& allocation : allocations) {
    is_covered &= with_each_reach(place, [&](const PlaceHook& within_reach) {
      return hook_allocation(allocation, code, survey, within_reach);
    });
  }
  return is_covered;
}

bool hook_arguments(const FunctionCode& code, const FrameSurvey& survey, InspectArguments at_entry,
                    bool may_move_branches, const PlaceHook& place) {
  const ArgumentRegisters registers{.buffer = 1U << at_entry.buffer,
                                    .length = 1U << at_entry.length,
                                    .sets_frame_pointer_at = survey.sets_frame_pointer_at,
                                    .may_move_branches = may_move_branches};
  // This hook only reads, so a way in that the survey cannot rule out does no harm.
  FrameSurvey known_ways = survey;
  known_ways.blind_jumps.clear();
  std::erase(known_ways.landings, 0);
  return survey.is_decoded && with_each_reach(place, [&](const PlaceHook& within_reach) {
           return Walk(code, known_ways, within_reach).from(0, registers);
         });
}

}  // namespace padlens::x86_64
