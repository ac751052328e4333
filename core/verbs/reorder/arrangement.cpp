#include "verbs/reorder/arrangement.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <random>

#include "abi/order_search.h"
#include "model/holders.h"
#include "support/error.h"

namespace padlens {
namespace {

class Arranger {
 public:
  Arranger(const RecordBody& body, std::span<const Declaration> declarations,
           const Reordering& wanted)
      : body_(body),
        declarations_(declarations),
        wanted_(wanted),
        type_(wanted.type.bare()),
        order_(declarations.size()),
        moved_(declarations.size()),
        piece_of_(wanted.members.size(), kNoPiece),
        bound_to_(declarations.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (const size_t piece : order_) {
      for (const size_t member : declarations[piece].members) piece_of_[member] = piece;
      if (!declarations[piece].members.empty() && why_fixed(piece).empty())
        movable_.push_back(piece);
    }
  }

  Arrangement run() {
    make_wanted_moves();
    if (score(order_).size > wanted_.size) search();
    if (const uint64_t size = score(order_).size; size > wanted_.size)
      fail("{}, and the other moves that were tried reach {} bytes, not {}.",
           obstacle_.empty() ? "its declarations do not allow the moves" : obstacle_, size,
           wanted_.size);
    undo_idle_moves();
    return {order_, moved_, members_in(order_)};
  }

 private:
  static constexpr size_t kNoPiece = SIZE_MAX;

  // Smaller is better. Few large holes are nearer to a saving than many small ones.
  struct Score {
    uint64_t size = 0;
    double scatter = 0;

    auto operator<=>(const Score&) const = default;
  };

  std::string why_fixed(size_t piece) const {
    const Declaration& declared = declarations_[piece];
    for (const size_t member : declared.members) {
      if (wanted_.fixed[member])
        return fmt::format("{} must stay where it is", label_of(type_.record->members[member]));
    }
    return declared.why_fixed;
  }

  std::vector<size_t> members_in(const Order& pieces) const {
    std::vector<size_t> fields;
    for (const size_t piece : pieces) fields.append_range(declarations_[piece].members);
    std::vector<size_t> members(piece_of_.size());
    for (size_t index = 0, next = 0; index < members.size(); ++index)
      members[index] = piece_of_[index] != kNoPiece ? fields[next++] : index;
    return members;
  }

  Score score(const Order& pieces) const {
    const std::vector<size_t> members = members_in(pieces);
    for (size_t index = 0; index < members.size(); ++index) {
      if (wanted_.fixed[index] && members[index] != index) return {UINT64_MAX};
    }
    const Reordering trial = in_order(type_, members);
    Score result{trial.size};
    Bits end;
    const auto add_hole = [&](Bits next) {
      result.scatter += std::sqrt(static_cast<double>((std::max(next, end) - end).count()));
    };
    for (const Member& member : trial.members) {
      add_hole(member.offset);
      end = std::max(end, member.range().end());
    }
    add_hole(Bits::of_bytes(trial.size));
    return result;
  }

  // The pieces that must stay on their side of this one.
  const std::vector<size_t>& bound_to(size_t piece) {
    if (bound_to_[piece]) return *bound_to_[piece];
    std::vector<size_t>& bound = bound_to_[piece].emplace();
    for (size_t other = 0; other < order_.size(); ++other) {
      const auto [earlier, later] = std::minmax(piece, other);
      // The body of a function sees the whole class, wherever it stands.
      const bool uses_field_in_body =
          declarations_[later].members.empty() && !declarations_[earlier].members.empty() &&
          std::ranges::contains(body_.pieces[later].tokens, "(", &SourceToken::text);
      if (other != piece &&
          depends_on(body_.pieces[later], body_.pieces[earlier],
                     uses_field_in_body ? Declaration() : declarations_[earlier], *type_.record))
        bound.push_back(other);
    }
    return bound;
  }

  // `rest` lacks the piece. Empty if it may go in at `position`.
  std::string_view objection(const Order& rest, size_t piece, size_t position) {
    const BodyPiece& before = position == 0 ? body_.opening : body_.pieces[rest[position - 1]];
    if (before.block != body_.pieces[piece].block)
      return "would enter or leave a preprocessor block";
    if (before.access != body_.pieces[piece].access) return "would get another access";
    for (const size_t other : bound_to(piece)) {
      if ((other < piece) != std::ranges::contains(std::span(rest).first(position), other))
        return "would pass a declaration that shares a name with it";
    }
    return "";
  }

  static Order without(Order order, size_t piece) {
    std::erase(order, piece);
    return order;
  }
  static Order with(Order rest, size_t piece, size_t position) {
    rest.push_back(piece);
    std::rotate(rest.begin() + static_cast<ptrdiff_t>(position), rest.end() - 1, rest.end());
    return rest;
  }

  // Puts the piece behind the field that `after` declares, or before all fields. Among labels and
  // functions, it takes the nearest place that it may have.
  std::optional<Order> placed(size_t piece, size_t after, std::string_view& why_not) {
    const Order rest = without(order_, piece);
    const auto has_fields = [&](size_t other) { return !declarations_[other].members.empty(); };
    const auto first = after == kNoPiece ? rest.begin() : std::ranges::find(rest, after) + 1;
    const auto last = std::find_if(first, rest.end(), has_fields);
    for (ptrdiff_t step = 0; step <= last - first; ++step) {
      const size_t position = (after == kNoPiece ? last - step : first + step) - rest.begin();
      const std::string_view reason = objection(rest, piece, position);
      if (reason.empty()) return with(rest, piece, position);
      if (step == 0) why_not = reason;
    }
    return std::nullopt;
  }

  void make_wanted_moves() {
    size_t previous = kNoPiece;
    for (size_t i = 0; i < wanted_.order.size(); ++i) {
      const size_t piece = piece_of_[wanted_.order[i]];
      if (piece == kNoPiece) continue;
      const std::string name = label_of(wanted_.members[i]);
      std::string reason = !wanted_.moved[i] ? ""
                           : declarations_[piece].members.size() > 1 && why_fixed(piece).empty()
                               ? name + " shares its declaration with another member"
                               : why_fixed(piece);
      if (wanted_.moved[i] && reason.empty()) {
        std::string_view why_not;
        const std::optional<Order> next = placed(piece, previous, why_not);
        if (next) order_ = *next;
        moved_[piece] = next.has_value();
        if (!next) reason = fmt::format("{} {}", name, why_not);
      }
      if (obstacle_.empty()) obstacle_ = reason;
      if (reason.empty()) previous = piece;
    }
  }

  void search() {
    constexpr size_t kBudget = 4'000'000;
    constexpr size_t kMostTries = 20'000;
    if (score(order_) > score(original())) order_ = original();
    std::minstd_rand
        random;  // NOLINT(bugprone-random-generator-seed): the patch must be the same each time.
    Score current = score(order_);
    for (size_t tries = std::min(kMostTries, kBudget / order_.size());
         tries > 0 && !movable_.empty() && current.size > wanted_.size; --tries) {
      const size_t piece = movable_[random() % movable_.size()];
      const size_t after = random() % (piece_of_.size() + 1);
      const size_t anchor = after < piece_of_.size() ? piece_of_[after] : kNoPiece;
      std::string_view why_not;
      const std::optional<Order> next =
          anchor != piece ? placed(piece, anchor, why_not) : std::nullopt;
      if (!next) continue;
      // A small record may need a move that gains nothing by itself.
      constexpr size_t kSmallRecord = 24;
      if (const Score trial = score(*next);
          trial < current || (trial == current && movable_.size() <= kSmallRecord)) {
        current = trial;
        order_ = *next;
        moved_[piece] = true;
      }
    }
  }

  Order original() const {
    Order order(order_.size());
    std::iota(order.begin(), order.end(), 0);
    return order;
  }

  void undo_idle_moves() {
    for (bool has_undone = true; std::exchange(has_undone, false);) {
      for (const size_t piece : movable_) {
        if (!moved_[piece]) continue;
        const Order rest = without(order_, piece);
        const auto home = std::ranges::find_if(
            rest, [&](size_t other) { return !moved_[other] && other > piece; });
        // Other pieces may have moved to its old place, and it may go back on either side of them.
        for (auto at = home; moved_[piece]; --at) {
          const size_t position = at - rest.begin();
          if (objection(rest, piece, position).empty() &&
              score(with(rest, piece, position)).size <= wanted_.size) {
            order_ = with(rest, piece, position);
            moved_[piece] = false;
            has_undone = true;
          }
          if (at == rest.begin() || !moved_[at[-1]]) break;
        }
      }
    }
  }

  const RecordBody& body_;
  std::span<const Declaration> declarations_;
  const Reordering& wanted_;
  const Type& type_;
  Order order_;
  std::vector<bool> moved_;
  std::vector<size_t> piece_of_;  // By member.
  std::vector<size_t> movable_;
  std::vector<std::optional<std::vector<size_t>>> bound_to_;
  std::string obstacle_;  // To the first of the wanted moves that could not be made.
};

}  // namespace

Arrangement arrange(const RecordBody& body, std::span<const Declaration> declarations,
                    const Reordering& wanted) {
  return Arranger(body, declarations, wanted).run();
}

}  // namespace padlens
