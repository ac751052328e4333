#include "abi/order_search.h"

#include <numeric>

namespace padlens {
namespace {

// The room that a member needs whatever follows it.
Bits room_for(const Member& member) {
  if (is_overlaid(member)) return {};
  const Record* inner = member.type->as_record();
  return inner != nullptr && member.lends_space ? Bits::of_bytes(inner->sizes.data_size)
                                                : member.size;
}

size_t count_moves(const Order& order) { return std::ranges::count(moved_members(order), true); }

void move_item(std::vector<size_t>& items, size_t from, size_t to) {
  const size_t item = items[from];
  items.erase(items.begin() + static_cast<ptrdiff_t>(from));
  items.insert(items.begin() + static_cast<ptrdiff_t>(to), item);
}

}  // namespace

std::vector<bool> moved_members(const Order& order) {
  std::vector<size_t> ends;
  std::vector<size_t> previous(order.size(), SIZE_MAX);
  for (size_t i = 0; i < order.size(); ++i) {
    const auto place =
        std::ranges::lower_bound(ends, order[i], {}, [&](size_t at) { return order[at]; });
    if (place != ends.begin()) previous[i] = place[-1];
    if (place == ends.end()) {
      ends.push_back(i);
    } else {
      *place = i;
    }
  }
  std::vector<bool> moved(order.size(), true);
  for (size_t at = ends.empty() ? SIZE_MAX : ends.back(); at != SIZE_MAX; at = previous[at])
    moved[at] = false;
  return moved;
}

OrderSearch::OrderSearch(const Type& record, std::vector<bool> fixed)
    : type_(record),
      members_(record.record->members),
      rules_(record.record->rules.value_or(Rules())),
      fixed_(std::move(fixed)),
      original_(derive(record)),
      best_(members_.size()),
      best_size_(record.size) {
  std::iota(best_.begin(), best_.end(), 0);
  for (const size_t index : best_) {
    if (!fixed_[index]) free_.push_back(index);
  }
  if (free_.size() < 2) {
    lower_bound_ = best_size_;
    return;
  }
  Bits needed =
      members_[free_.front()].unnamed_before ? Bits() : original_.steps[free_.front()].first_free;
  for (const Member& member : std::span(members_).subspan(free_.front())) {
    if (member.is_field()) needed += room_for(member);
    if (member.unnamed_before) needed += member.unnamed_before->width;
  }
  lower_bound_ = std::min(best_size_, round_up(needed.ceil_bytes(), type_.align));
}

uint64_t OrderSearch::size_of(const Order& order) {
  // Names play no part, and copying them would take most of the time.
  if (scratch_.empty()) {
    scratch_ = members_;
    for (Member& member : scratch_) member.name = std::string();
    scratch_.resize(2 * members_.size());
  }
  const std::span trial = std::span(scratch_).subspan(members_.size());
  for (size_t i = 0; i < order.size(); ++i) trial[i] = scratch_[order[i]];
  return lay_out({type_, trial, rules_}).size;
}

bool OrderSearch::offer(const Order& order) {
  const uint64_t size = size_of(order);
  if (size >= best_size_) return false;
  best_ = order;
  best_size_ = size;
  return true;
}

Order OrderSearch::with_free_members(const std::vector<size_t>& members) const {
  Order order = best_;
  for (size_t i = 0; i < free_.size(); ++i) order[free_[i]] = members[i];
  return order;
}

std::vector<size_t> OrderSearch::free_members(const Order& order) const {
  std::vector<size_t> members;
  members.reserve(free_.size());
  for (const size_t position : free_) members.push_back(order[position]);
  return members;
}

// Only a guide for the greedy pass, so it need not know every rule.
Bits OrderSearch::start_of(size_t member, Bits first_free) const {
  const Member& field = members_[member];
  const uint32_t align = original_.steps[member].effective_align;
  const bool fits_unit =
      field.role == Role::kBitField &&
      (align < field.type->align ||
       (first_free.count() % (uint64_t{align} * 8)) + field.size.count() <= field.type->size * 8);
  return fits_unit ? first_free : first_free.aligned_to(align);
}

// Takes the members as `wanted`, but where one would leave a hole, first a later one that fits it.
Order OrderSearch::fill_holes(std::vector<size_t> wanted) const {
  constexpr size_t kLookAhead = 2000;
  // A member next to a hole can leave without making another.
  const auto is_loose = [&](size_t member) {
    const Bits word_end = members_[member].range().end().aligned_to(std::min(type_.align, 8U));
    for (; member + 1 < members_.size() && members_[member].range().end() < word_end; ++member) {
      if (members_[member + 1].offset > members_[member].range().end()) return true;
    }
    return members_[member].range().end() < word_end;
  };
  struct Filler {
    Bits room;
    bool is_loose;
  };
  std::vector<Filler> fillers(members_.size());
  for (const size_t member : free_)
    fillers[member] = {room_for(members_[member]), is_loose(member)};
  Bits at = original_.steps[free_.front()].first_free;
  for (size_t next = 0, position = free_.front(); next < wanted.size(); ++position) {
    size_t member = position;
    if (!fixed_[position]) {
      const Bits hole_end = start_of(wanted[next], at);
      std::optional<std::tuple<Bits, bool, Bits, size_t>> filler;
      for (size_t later = next + 1;
           hole_end > at && later < std::min(wanted.size(), next + kLookAhead); ++later) {
        const auto [room, loose] = fillers[wanted[later]];
        if (room.is_zero() || at + room > hole_end) continue;
        const Bits start = start_of(wanted[later], at);
        if (start + room > hole_end) continue;
        const std::tuple candidate(start, !loose, hole_end - room, later);
        filler = std::min(filler.value_or(candidate), candidate);
        // No other can start there and be larger, unless it is an array or a bit-field.
        const bool is_ideal =
            start == at && loose &&
            (at + room * 2 > hole_end || at.aligned_to(2 * room.ceil_bytes()) != at);
        if (is_ideal) break;
      }
      if (filler) move_item(wanted, std::get<size_t>(*filler), next);
      member = wanted[next++];
    }
    at = start_of(member, at) + room_for(members_[member]);
  }
  return with_free_members(wanted);
}

void OrderSearch::try_all_orders(bool for_fewest_moves) {
  // Swapping two members that are alike changes nothing, so they are tried in their old order only.
  const auto are_alike = [&](size_t left, size_t right) {
    const Member& a = members_[left];
    const Member& b = members_[right];
    const auto traits = [](const Member& member) {
      return std::tuple(member.role, member.size, member.type->size, member.type->align,
                        member.explicit_align, member.packed);
    };
    const auto is_plain = [](const Member& member) {
      return !member.unnamed_before && !member.lends_space && !member.type->has_empty_class;
    };
    return is_plain(a) && is_plain(b) && traits(a) == traits(b);
  };
  std::vector<size_t> kinds = free_;
  std::vector<std::vector<size_t>> members_of_kind(members_.size());
  for (size_t& kind : kinds) {
    const size_t member = kind;
    if (!for_fewest_moves)
      kind = *std::ranges::find_if(
          free_, [&](size_t other) { return other == member || are_alike(other, member); });
    members_of_kind[kind].push_back(member);
  }
  std::ranges::sort(kinds);
  size_t fewest = count_moves(best_);
  Order order = best_;
  std::vector<size_t> used(members_.size());
  do {
    std::ranges::fill(used, 0);
    for (size_t i = 0; i < kinds.size(); ++i)
      order[free_[i]] = members_of_kind[kinds[i]][used[kinds[i]]++];
    if (!for_fewest_moves) {
      if (offer(order) && best_size_ <= lower_bound_) return;
    } else if (const size_t moves = count_moves(order);
               moves < fewest && size_of(order) == best_size_) {
      fewest = moves;
      best_ = order;
    }
  } while (std::ranges::next_permutation(kinds).found && (!for_fewest_moves || fewest > 1));
}

void OrderSearch::try_single_moves() {
  for (size_t from = 0; from < free_.size() && best_size_ > lower_bound_; ++from) {
    for (size_t to = 0; to < free_.size(); ++to) {
      std::vector<size_t> members = free_members(best_);
      move_item(members, from, to);
      offer(with_free_members(members));
    }
  }
}

void OrderSearch::shrink() {
  if (best_size_ <= lower_bound_) return;
  offer(fill_holes(free_));
  const auto weight = [&](size_t member) {
    const bool is_bit_field = members_[member].role == Role::kBitField;
    return std::tuple(original_.steps[member].effective_align,
                      is_bit_field ? members_[member].size : Bits(UINT32_MAX));
  };
  std::vector<size_t> sorted = free_;
  for (int pass = 0; pass < 4 && best_size_ > lower_bound_; ++pass) {
    if (pass == 0) std::ranges::stable_sort(sorted, std::greater(), weight);
    if (pass == 1)
      std::ranges::stable_partition(
          sorted, [&](size_t member) { return members_[member].role != Role::kBitField; });
    if (pass == 2) std::ranges::stable_sort(sorted, std::less(), weight);
    if (pass == 3)
      std::ranges::stable_sort(sorted, {}, [&](size_t member) {
        return members_[member].size.count() % (uint64_t{type_.align} * 8) != 0;
      });
    offer(with_free_members(sorted));
    if (best_size_ > lower_bound_) offer(fill_holes(sorted));
  }
  constexpr size_t kLocalSearchMembers = 16;
  if (best_size_ <= lower_bound_) return;
  if (free_.size() <= kExactMembers) {
    try_all_orders(false);
  } else if (free_.size() <= kLocalSearchMembers) {
    try_single_moves();
  }
}

void OrderSearch::calm() {
  if (best_size_ == type_.size) return;
  if (free_.size() <= kExactMembers) {
    try_all_orders(true);
    return;
  }
  // Put each moved member back, as far as the time for a large record allows.
  constexpr size_t kBudget = 100'000;
  std::vector<size_t> members = free_members(best_);
  for (size_t tries = kBudget / members_.size(), index = free_.size(); tries > 0 && index-- > 0;) {
    const std::vector<bool> moved = moved_members(members);
    const auto from =
        static_cast<size_t>(std::ranges::find(members, free_[index]) - members.begin());
    --tries;
    if (!moved[from]) continue;
    size_t to = 0;
    for (size_t i = 0; i < members.size(); ++i) {
      if (!moved[i] && members[i] < free_[index]) to = i + (i < from ? 1 : 0);
    }
    std::vector<size_t> calmer = members;
    move_item(calmer, from, to);
    if (size_of(with_free_members(calmer)) == best_size_) members = std::move(calmer);
  }
  best_ = with_free_members(members);
}

}  // namespace padlens
