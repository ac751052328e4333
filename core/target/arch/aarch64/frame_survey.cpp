#include "target/arch/aarch64/frame_survey.h"

#include <algorithm>

namespace padlens::aarch64 {
namespace {

constexpr int64_t kStackAlignment = 16;

// What straight code has put in a register.
struct Content {
  std::optional<uint64_t> constant;
  // It was taken from the stack pointer, which has not moved since.
  bool is_from_stack_pointer = false;
  bool is_lowered = false;
  // Since then there was a store through a pointer, which may have been this one.
  bool may_be_in_use = false;
  std::optional<int64_t> depth;
};

bool is_in_frame(Register base) { return base == kStackPointer || base == kFramePointer; }

class Surveyor {
 public:
  explicit Surveyor(const FunctionCode& code)
      : code_(code), roles_(code.main.bytes.size() / kInstructionSize) {}

  FrameSurvey run() {
    if (roles_.empty()) return {};
    note_targets(code_.main);
    for (const CodePiece& part : code_.cold_parts) note_targets(part);
    for (uint32_t index = 0; index < roles_.size(); ++index) {
      if (roles_[index] != Role::kPlain) forget_all();
      if (roles_[index] != Role::kData) pass(index * kInstructionSize);
    }
    survey_.is_decoded = true;
    survey_.makes_room = !survey_.allocations.empty();
    // At -Oz, clang moves the code that uses the locals into functions of its own.
    survey_.may_copy_locals |= deepest_ - saved_bytes_ >= kStackAlignment;
    survey_.set_size(deepest_, grows_);
    if (!grows_) survey_.stack_depth = deepest_;
    return std::move(survey_);
  }

 private:
  enum class Role : uint8_t { kPlain, kLanding, kData };

  void note_targets(const CodePiece& piece) {
    for (size_t at = 0; at + kInstructionSize <= piece.bytes.size(); at += kInstructionSize) {
      const Instruction instruction = Instruction::at(piece.bytes, at);
      const auto mark = [&](int64_t distance, Role role) {
        const uint64_t index =
            (piece.address + at + distance - code_.main.address) / kInstructionSize;
        if (index < roles_.size()) roles_[index] = std::max(roles_[index], role);
      };
      if (const auto distance = instruction.jump_distance()) mark(*distance, Role::kLanding);
      has_blind_jump_ |= instruction.is_indirect_jump();
      if (const auto distance = instruction.literal_distance()) {
        const unsigned words = instruction.field(26, 1) != 0 ? 1U << instruction.field(30, 2)
                                                             : 1 + instruction.field(30, 1);
        for (int64_t word = 0; word < words; ++word)
          mark(*distance + (word * kInstructionSize), Role::kData);
      }
      const std::optional<Arithmetic> arithmetic = instruction.arithmetic();
      survey_.has_unproved_allocation |=
          &piece != &code_.main && arithmetic && arithmetic->to == kStackPointer &&
          (arithmetic->constant < 0 || arithmetic->kind == Arithmetic::Kind::kSubtractRegister);
    }
  }

  void forget_all() {
    depth_.reset();
    contents_ = {};
  }

  void pass(uint32_t offset) {
    const Instruction instruction = Instruction::at(code_.main.bytes, offset);
    const std::optional<Arithmetic> arithmetic = instruction.arithmetic();
    const std::optional<Access> access = instruction.access();
    if (arithmetic && arithmetic->to == kStackPointer) {
      move_stack_pointer(offset, *arithmetic);
    } else if (arithmetic) {
      survey_.passes_locals_on |= is_in_frame(arithmetic->from) && arithmetic->to != kFramePointer;
      note_address(arithmetic->to, contents_.at(arithmetic->to) = result_of(*arithmetic));
    } else if (const std::optional<ConstantMove> move = instruction.constant_move()) {
      Content& content = contents_.at(move->to);
      content = {move->kept_bits == 0 ? move->value : content.constant.transform([&](uint64_t old) {
        return (old & move->kept_bits) | move->value;
      })};
    } else {
      pass_other(offset, instruction, access);
    }
  }

  // Nothing lives below the stack pointer, so an address there is where it is about to go.
  void note_address(Register holder, const Content& content) {
    // An aligned goal lies deeper by a distance that only the run knows.
    if (!content.depth && content.is_lowered && holder != kZero) goal_.reset();
    if (!content.depth) return;
    if (holder == kFramePointer && !frame_pointer_depth_) frame_pointer_depth_ = content.depth;
    if (content.depth > depth_) goal_ = content.depth;
    deepest_ = std::max(deepest_, *content.depth);
  }

  void pass_other(uint32_t offset, Instruction instruction, const std::optional<Access>& access) {
    if (access && is_in_frame(access->base)) {
      pass_frame_access(offset, *access);
    } else if (instruction.may_write(kStackPointer)) {
      survey_.has_unproved_allocation = grows_ = true;
      forget_all();
    } else if (access ? !access->is_load : instruction.uses_memory()) {
      for (Content& content : contents_) content.may_be_in_use = true;
    }
    for (Register number = 0; number <= kLinkRegister; ++number) {
      Content& content = contents_.at(number);
      if ((content.constant || content.is_from_stack_pointer) &&
          (instruction.is_call() || instruction.may_write(number)))
        content = {};
    }
    if (instruction.is_control() && !instruction.is_hint()) {
      if (std::exchange(is_in_probing_loop_, false)) depth_ = goal_;
      goal_.reset();
    }
    if (!instruction.goes_on()) forget_all();
  }

  void pass_frame_access(uint32_t offset, const Access& access) {
    // The registers that a function must give back are loaded on its way out.
    const bool is_given_back = access.is_vector
                                   ? access.size == 8 && access.first >= 8 && access.first < 16
                                   : access.first >= 19;
    survey_.may_copy_locals |= access.is_load && !is_given_back;
    const int64_t size = int64_t{access.size} * (access.second ? 2 : 1);
    if (is_given_back && !access.is_load) saved_bytes_ += size;
    if (access.base != kStackPointer || !access.moves_base()) return;
    const bool is_push = !access.is_load && access.mode == Access::Mode::kPreIndex;
    if (access.offset < 0 && !is_push) {
      survey_.has_unproved_allocation = true;
      return forget_all();
    }
    add_to_stack_pointer(offset, access.offset, size);
  }

  Content result_of(const Arithmetic& arithmetic) const {
    Content result = arithmetic.from == kStackPointer
                         ? Content{.is_from_stack_pointer = true, .depth = depth_}
                         : contents_.at(arithmetic.from);
    result.constant.reset();
    if (arithmetic.kind != Arithmetic::Kind::kAddConstant) result.depth.reset();
    if (result.depth) *result.depth -= arithmetic.constant;
    result.is_lowered |=
        arithmetic.kind != Arithmetic::Kind::kAddConstant || arithmetic.constant < 0;
    // A sum may lead anywhere, as to another stack.
    return arithmetic.kind == Arithmetic::Kind::kAddRegister ? Content() : result;
  }

  void move_stack_pointer(uint32_t offset, const Arithmetic& arithmetic) {
    using enum Arithmetic::Kind;
    if (arithmetic.from == kStackPointer) {
      if (arithmetic.kind == kAddConstant) return add_to_stack_pointer(offset, arithmetic.constant);
      const std::optional<uint64_t> other = contents_.at(arithmetic.other).constant;
      if (other && other <= INT32_MAX && arithmetic.is_other_as_it_is) {
        const auto distance = static_cast<int64_t>(*other);
        if (arithmetic.kind == kAddRegister) return add_to_stack_pointer(offset, distance);
        // Only a frame that has a frame pointer can have another size on another way here.
        if (!has_blind_jump_ || !frame_pointer_depth_)
          return add_to_stack_pointer(offset, -distance);
        deepest_ = std::max(deepest_, depth_.value_or(0) + distance);
      }
    }
    // Anything else that sets the stack pointer gives room back, or switches to another stack.
    if (const Content result = result_of(arithmetic);
        result.is_from_stack_pointer && result.is_lowered) {
      survey_.has_unproved_allocation |= result.may_be_in_use;
      if (!result.may_be_in_use) add_measured(offset);
      grows_ = true;
    } else if (arithmetic.kind == kMask) {
      survey_.has_unproved_allocation = true;
    }
    goal_.reset();
    forget_all();
  }

  void add_to_stack_pointer(uint32_t offset, int64_t added, int64_t written = 0) {
    for (Content& content : contents_) content = {content.constant};
    if (added < 0 && !depth_) {
      const std::optional<FrameRule> rule = code_.frame_rule_at(code_.main.address + offset);
      if (rule && rule->cfa_register == kStackPointer) depth_ = rule->cfa_offset;
    }
    if (-added > written) {
      if (added % kStackAlignment != 0 || written % 8 != 0 || (!depth_ && written != 0)) {
        survey_.has_unproved_allocation = true;
      } else if (!depth_) {
        // -fstack-clash-protection steps down to its goal, and touches each page on the way.
        is_in_probing_loop_ = goal_ && roles_[offset / kInstructionSize] == Role::kLanding;
        grows_ |= !is_in_probing_loop_;
        add_measured(offset);
      } else {
        survey_.allocations.push_back({offset, FixedAllocation{*depth_, -added, written}});
      }
    }
    if (!depth_) return;
    *depth_ -= added;
    deepest_ = std::max(deepest_, *depth_);
  }

  // clang's call frame information may lag behind the prologue, and SVE's needs an expression.
  void add_measured(uint32_t offset) {
    constexpr int64_t kFurthest = 1 << 24;
    std::optional<FrameRule> rule = code_.frame_rule_at(code_.main.address + offset);
    if ((!rule || rule->cfa_register == kStackPointer) && frame_pointer_depth_)
      rule = {kFramePointer, *frame_pointer_depth_};
    if (!rule || rule->cfa_register >= kLinkRegister || std::abs(rule->cfa_offset) >= kFurthest ||
        rule->cfa_offset % 8 != 0) {
      survey_.has_unproved_allocation = true;
      return;
    }
    deepest_ = std::max(deepest_, rule->cfa_offset);
    survey_.allocations.push_back({offset, MeasuredAllocation{*rule}});
  }

  const FunctionCode& code_;
  std::vector<Role> roles_;  // Of each word.
  FrameSurvey survey_;
  // Of the stack pointer, while the code since the entry or the last allocation says what it is.
  std::optional<int64_t> depth_ = 0;
  std::optional<int64_t> frame_pointer_depth_;
  std::optional<int64_t> goal_;  // The depth that a register has been given for the stack pointer.
  int64_t deepest_ = 0;
  int64_t saved_bytes_ = 0;
  std::array<Content, kZero + 1> contents_{};
  bool has_blind_jump_ = false;
  bool is_in_probing_loop_ = false;
  bool grows_ = false;
};

}  // namespace

FrameSurvey survey_function(const FunctionCode& code) { return Surveyor(code).run(); }

}  // namespace padlens::aarch64
