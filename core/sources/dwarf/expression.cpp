#include "sources/dwarf/expression.h"

#include <dwarf.h>

#include <algorithm>

#include "sources/dwarf/attributes.h"

namespace padlens {
namespace {

// Branches can loop for ever in damaged debug info. Real expressions take a few dozen steps.
constexpr unsigned kMostSteps = 10'000;

bool is_piece(const Dwarf_Op& operation) {
  return operation.atom == DW_OP_piece || operation.atom == DW_OP_bit_piece;
}

// Works out one piece. Once `has_failed_` is set, the numbers on the stack mean nothing.
class StackMachine {
 public:
  explicit StackMachine(const ExpressionContext& context)
      : context_(context),
        frame_(context.frame.frame),
        word_(Bits::of_bytes(context.target.pointer_size)) {}

  LocationPiece run(DwarfExpression expression) {
    if (expression.empty()) return {.is_optimised_out = true};
    LocationPiece piece{.kind = LocationPiece::Kind::kMemory};
    unsigned steps = 0;
    for (auto next = expression.begin(); next != expression.end() && !has_failed_;) {
      const Dwarf_Op& operation = *next++;
      if (++steps > kMostSteps) return {};
      if (const std::optional<unsigned> number = register_named_by({&operation, 1}))
        return {.kind = LocationPiece::Kind::kRegister, .number = *number};
      switch (operation.atom) {
        case DW_OP_implicit_value:
          return implicit_value(operation);
        case DW_OP_stack_value:
          piece.kind = LocationPiece::Kind::kNumber;
          break;
        case DW_OP_form_tls_address:
        case DW_OP_GNU_push_tls_address:
          piece.kind = LocationPiece::Kind::kThreadLocal;
          break;
        case DW_OP_bra:
        case DW_OP_skip:
          if (operation.atom == DW_OP_bra && pop() == 0) break;
          // The distance counts from the end of this operation, which takes three bytes.
          next = std::ranges::lower_bound(
              expression, operation.offset + 3 + static_cast<int16_t>(operation.number), {},
              &Dwarf_Op::offset);
          break;
        default:
          has_failed_ |= !push_operand(operation) && !rearrange(operation) && !compute(operation);
      }
    }
    piece.number = pop();
    return has_failed_ ? LocationPiece() : piece;
  }

 private:
  // Arithmetic is as wide as an address.
  void push(uint64_t value) { stack_.push_back(value & (UINT64_MAX >> (64 - word_.count()))); }
  int64_t as_signed(uint64_t value) const {
    return static_cast<int64_t>(sign_extended(value, word_));
  }

  void push_known(std::optional<uint64_t> base, uint64_t offset = 0) {
    has_failed_ |= !base;
    push(base.value_or(0) + offset);
  }

  uint64_t peek(uint64_t depth) {
    has_failed_ |= depth >= stack_.size();
    return depth < stack_.size() ? stack_[stack_.size() - 1 - depth] : 0;
  }

  uint64_t pop() {
    const uint64_t value = peek(0);
    if (!stack_.empty()) stack_.pop_back();
    return value;
  }

  LocationPiece implicit_value(const Dwarf_Op& operation) const {
    Dwarf_Block block;
    if (dwarf_getlocation_implicit_value(context_.attribute, &operation, &block) != 0) return {};
    return {.kind = LocationPiece::Kind::kBytes, .bytes = {block.data, block.length}};
  }

  // Some operands stand elsewhere in the debug info, and libdw gives them as an attribute.
  std::optional<Dwarf_Attribute> operand_of(const Dwarf_Op& operation) const {
    Dwarf_Attribute operand;
    if (dwarf_getlocation_attr(context_.attribute, &operation, &operand) != 0) return std::nullopt;
    return operand;
  }

  void push_address(const Dwarf_Op& operation) {
    Dwarf_Addr address = operation.atom == DW_OP_addr ? operation.number : 0;
    if (auto indexed = operation.atom != DW_OP_addr ? operand_of(operation) : std::nullopt)
      dwarf_formaddr(&*indexed, &address);
    // The linker leaves zero for what it dropped.
    has_failed_ |= address == 0;
    push(address + context_.frame.bias);
  }

  std::optional<uint64_t> entry_value(const Dwarf_Op& operation) const {
    std::optional<Dwarf_Attribute> inner = operand_of(operation);
    const auto number = inner ? register_named_by(expression_of(&*inner)) : std::nullopt;
    return number && context_.frame.entry_value ? context_.frame.entry_value(*number)
                                                : std::nullopt;
  }

  // Each of the next three returns false if the operation is not of its kind.
  bool push_operand(const Dwarf_Op& operation) {
    const uint8_t atom = operation.atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
      push(atom - DW_OP_lit0);
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
      // A constant may be wider than an address.
      stack_.push_back(operation.number);
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
      push_known(frame_.register_value(atom - DW_OP_breg0), operation.number);
    } else if (atom == DW_OP_bregx) {
      push_known(frame_.register_value(operation.number), operation.number2);
    } else if (atom == DW_OP_fbreg) {
      push_known(context_.frame_base, operation.number);
    } else if (atom == DW_OP_call_frame_cfa) {
      push_known(frame_.cfa);
    } else if (atom == DW_OP_addr || atom == DW_OP_addrx || atom == DW_OP_GNU_addr_index) {
      push_address(operation);
    } else if (atom == DW_OP_constx || atom == DW_OP_GNU_const_index) {
      std::optional<Dwarf_Attribute> indexed = operand_of(operation);
      push_known(indexed ? number_of(&*indexed) : std::nullopt);
    } else if (atom == DW_OP_entry_value || atom == DW_OP_GNU_entry_value) {
      push_known(entry_value(operation));
    } else if (atom == DW_OP_deref || atom == DW_OP_deref_size) {
      const uint64_t size = atom == DW_OP_deref ? word_.floor_bytes() : operation.number;
      push_known(
          number_at({.kind = LocationPiece::Kind::kMemory, .number = pop()}, size, context_));
    } else {
      return false;
    }
    return true;
  }

  bool rearrange(const Dwarf_Op& operation) {
    switch (operation.atom) {
      case DW_OP_nop:
      case DW_OP_GNU_uninit:
        return true;
      case DW_OP_drop:
        pop();
        return true;
      case DW_OP_dup:
      case DW_OP_over:
      case DW_OP_pick:
        push(peek(operation.atom == DW_OP_pick   ? operation.number
                  : operation.atom == DW_OP_over ? 1
                                                 : 0));
        return true;
      case DW_OP_swap:
      case DW_OP_rot: {
        // The top goes below the next one, or below the next two.
        const ptrdiff_t count = operation.atom == DW_OP_swap ? 2 : 3;
        if (std::ssize(stack_) < count) return false;
        std::rotate(stack_.end() - count, stack_.end() - 1, stack_.end());
        return true;
      }
      default:
        return false;
    }
  }

  bool compute(const Dwarf_Op& operation) {
    const uint64_t top = pop();
    switch (operation.atom) {
      case DW_OP_plus_uconst:
        push(top + operation.number);
        return true;
      case DW_OP_abs:
        push(as_signed(top) < 0 ? -top : top);
        return true;
      case DW_OP_neg:
        push(-top);
        return true;
      case DW_OP_not:
        push(~top);
        return true;
      default:
        push_known(combine(operation.atom, pop(), top));
        return true;
    }
  }

  std::optional<uint64_t> combine(uint8_t atom, uint64_t left, uint64_t right) const {
    constexpr uint64_t kWidth = 64;
    switch (atom) {
      case DW_OP_plus:
        return left + right;
      case DW_OP_minus:
        return left - right;
      case DW_OP_mul:
        return left * right;
      case DW_OP_and:
        return left & right;
      case DW_OP_or:
        return left | right;
      case DW_OP_xor:
        return left ^ right;
      case DW_OP_shl:
        return right < kWidth ? left << right : 0;
      case DW_OP_shr:
        return right < kWidth ? left >> right : 0;
      case DW_OP_shra:
        return as_signed(left) >> std::min(right, kWidth - 1);
      case DW_OP_eq:
        return left == right;
      case DW_OP_ne:
        return left != right;
      case DW_OP_lt:
        return as_signed(left) < as_signed(right);
      case DW_OP_le:
        return as_signed(left) <= as_signed(right);
      case DW_OP_gt:
        return as_signed(left) > as_signed(right);
      case DW_OP_ge:
        return as_signed(left) >= as_signed(right);
      case DW_OP_mod:
        return right != 0 ? std::optional(left % right) : std::nullopt;
      case DW_OP_div:
        if (right == 0) return std::nullopt;
        return static_cast<uint64_t>(__int128_t{as_signed(left)} / as_signed(right));
      default:
        return std::nullopt;
    }
  }

  const ExpressionContext& context_;
  const Frame& frame_;
  Bits word_;
  std::vector<uint64_t> stack_;
  bool has_failed_ = false;
};

}  // namespace

std::vector<LocationPiece> evaluate_location(DwarfExpression expression,
                                             const ExpressionContext& context) {
  std::vector<LocationPiece> pieces;
  do {
    const auto end = std::ranges::find_if(expression, is_piece);
    LocationPiece& piece =
        pieces.emplace_back(StackMachine(context).run({expression.begin(), end}));
    if (end == expression.end()) break;
    piece.size = end->atom == DW_OP_piece ? Bits::of_bytes(end->number) : Bits(end->number);
    if (end->atom == DW_OP_bit_piece) piece.offset = Bits(end->number2);
    expression = {end + 1, expression.end()};
  } while (!expression.empty());
  return pieces;
}

std::optional<uint64_t> evaluate_number(DwarfExpression expression,
                                        const ExpressionContext& context) {
  const LocationPiece piece = StackMachine(context).run(expression);
  if (piece.kind == LocationPiece::Kind::kMemory) return piece.number;
  return number_at(piece, context.target.pointer_size, context);
}

std::optional<uint64_t> number_at(const LocationPiece& piece, uint64_t size,
                                  const ExpressionContext& context) {
  if (piece.kind == LocationPiece::Kind::kNumber) return piece.number;
  if (piece.kind == LocationPiece::Kind::kRegister)
    return context.frame.frame.register_value(piece.number);
  std::array<uint8_t, sizeof(uint64_t)> buffer{};
  if (piece.kind != LocationPiece::Kind::kMemory || size > buffer.size() || !context.frame.read)
    return std::nullopt;
  const std::span bytes = std::span(buffer).first(size);
  if (context.frame.read(piece.number, bytes) != size) return std::nullopt;
  return static_cast<uint64_t>(read_unsigned(bytes, context.target.order));
}

std::optional<unsigned> register_named_by(DwarfExpression expression) {
  if (expression.size() != 1) return std::nullopt;
  const Dwarf_Op& only = expression.front();
  if (only.atom >= DW_OP_reg0 && only.atom <= DW_OP_reg31) return only.atom - DW_OP_reg0;
  return only.atom == DW_OP_regx ? std::optional<unsigned>(only.number) : std::nullopt;
}

}  // namespace padlens
