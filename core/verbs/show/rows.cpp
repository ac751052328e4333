#include "verbs/show/rows.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "abi/derivation.h"
#include "model/holders.h"
#include "support/limits.h"
#include "value/unused.h"
#include "value/value_text.h"

namespace padlens {
namespace {

constexpr uint64_t kRunsShown = 6;
constexpr size_t kHolesInFold = 8;

struct TooManyRows {};

// Where in the object a walk is.
struct Position {
  Bits offset;
  // Holes past this are left to an outer record, whose members use the room.
  Bits limit;
  unsigned depth = 0;
  // Members overlap here, so a gap is padding only where the object's mask says so.
  bool is_shared = false;
  // No member is known to be the active one.
  bool in_union = false;
  // Inside a library type that was asked for, whose insides are then shown.
  bool in_library = false;

  Position inside(Bits by, Bits size) const {
    return {offset + by, std::min(limit, offset + by + size), depth, is_shared, in_union,
            in_library};
  }
};

// Where members overlap, several of them lead to the same padding, which must get one row.
class UnshownPadding {
 public:
  explicit UnshownPadding(const Type& type) : type_(type) {}

  // The runs of `range` that are padding in the whole object and were not taken before.
  std::vector<BitRange> take(BitRange range) {
    const ByteOrder order = type_.target->order;
    const uint64_t first = range.first_byte();
    Mask mask =
        coverage_.masks(type_, first, std::min(range.bytes_touched(), 16 * Content::kWindow))
            .padding;
    if (mask.empty()) return {};
    mask.front() &= bits_in_byte(range, first, order);
    mask.back() &= bits_in_byte(range, first + mask.size() - 1, order);
    for (auto shown = shown_.lower_bound(first);
         shown != shown_.end() && shown->first - first < mask.size(); ++shown) {
      mask[shown->first - first] &= ~shown->second;
    }
    for (size_t i = 0; i < mask.size() && mask.size() <= limits::kMaskBytes; ++i) {
      if (mask[i] != 0) shown_[first + i] |= mask[i];
    }
    return runs_of(mask, first, order);
  }

 private:
  const Type& type_;
  Coverage coverage_;
  std::map<uint64_t, uint8_t> shown_;
};

class RowBuilder {
 public:
  RowBuilder(Table& table, const ShowOptions& options, size_t most_rows, Progress& progress)
      : table_(table),
        object_(table.object),
        options_(options),
        most_rows_(most_rows),
        progress_(progress),
        values_(object_),
        unshown_(*object_.type) {}

  void build() {
    const Type& type = *object_.type;
    const Position top{{}, type.bits()};
    table_.rows.clear();
    if (type.as_record() != nullptr) {
      add_members(type.bare(), top);
    } else if (type.is(Kind::kArray) && has_element_rows(type.bare(), top)) {
      add_elements(type.bare(), top);
    } else {
      add_value(object_.label.empty() ? type.name : object_.label, type, type.bits(), top);
    }
  }

 private:
  Row& add_row(Row::Kind kind, std::string name, BitRange range, const Position& at) {
    if (table_.rows.size() >= most_rows_) throw TooManyRows();
    if (table_.rows.size() % 1024 == 0)
      progress_.step("Laying out", range.first_byte(), object_.type->size);
    Row& row = table_.rows.emplace_back();
    row.kind = kind;
    row.depth = at.depth;
    row.range = range;
    row.name = std::move(name);
    if (object_.content && kind != Row::Kind::kGroup && kind != Row::Kind::kFold) {
      const Slice start = object_.content->slice(
          range.first_byte(), std::min<uint64_t>(range.bytes_touched(), Row::kPreviewBytes));
      std::ranges::copy(start.bytes, row.preview.bytes.begin());
      std::ranges::copy(start.missing, row.preview.missing.begin());
      row.preview.size = start.bytes.size();
    }
    return row;
  }

  void add_hole(Row::Kind kind, std::string name, BitRange range, const Position& at,
                std::string reason) {
    Row& row = add_row(kind, std::move(name), range, at);
    row.remark = std::move(reason);
    if (!object_.content) return;
    Residue residue = residue_in(range, object_);
    if (residue.is_dirty() && range.offset < flexible_start(*object_.type))
      row.alarms.push_back(std::move(residue.text));
    if (residue.kind != Residue::Kind::kUnavailable) row.value = "";
  }

  void add_padding(std::string_view name, Bits from, Bits to, const Position& at,
                   const std::string& reason) {
    to = std::min(to, at.limit);
    if (from >= to) return;
    const BitRange gap = BitRange::between(from, to);
    for (const BitRange run : at.is_shared ? unshown_.take(gap) : std::vector{gap}) {
      add_hole(Row::Kind::kPadding, std::string(name), run, at, reason);
    }
  }

  void add_members(const Type& type, Position at) {
    const Record& record = *type.record;
    const bool shows_unused = !at.in_union && has_library_rule(type);
    at.is_shared |= record.members_overlap;
    at.in_library |= is_library_internal(type);
    at.in_union |= record.is_union() || shows_unused;
    std::vector<size_t> order(record.members.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t index) { return record.members[index].offset; });
    const HoleReasons& reasons = reasons_.try_emplace(&type, type).first->second;
    Bits covered;
    for (size_t i = 0; i < order.size(); ++i) {
      const Member& member = record.members[order[i]];
      if (covered < member.offset)
        add_padding("padding", at.offset + covered, at.offset + member.offset, at,
                    reasons.before(order[i]));
      const Bits claimed = claimed_size(record, order, i);
      add_member(member, at.inside(member.offset, claimed));
      covered = std::max(covered, member.offset + claimed);
    }
    if (covered < type.bits())
      add_padding("tail padding", at.offset + covered, at.offset + type.bits(), at, reasons.tail());
    if (shows_unused) add_inner_holes({&type, at.offset}, at, false, true);
  }

  // A member's size, less the tail that the next member reuses.
  static Bits claimed_size(const Record& record, const std::vector<size_t>& order,
                           size_t position) {
    const Member& member = record.members[order[position]];
    const Record* inner = member.type->as_record();
    if (inner == nullptr || record.is_union()) return member.size;
    if (member.type->has_no_data()) return {};
    const Bits data_end = member.offset + Bits::of_bytes(inner->sizes.data_size);
    for (const size_t later : std::span(order).subspan(position + 1)) {
      const Member& next = record.members[later];
      if (next.offset >= member.range().end()) break;
      if (next.offset >= data_end && !next.type->has_no_data()) return next.offset - member.offset;
    }
    return member.size;
  }

  void add_member(const Member& member, const Position& at) {
    const bool is_step = member.is_field() && !member.name.empty();
    if (is_step) path_.emplace_back(member.name);
    const size_t index = table_.rows.size();
    if (member.role == Role::kBitField) {
      add_leaf(member.name, *member.type, {at.offset, member.size}, at).is_bit_field = true;
    } else {
      add_value(label_of(member), *member.type, member.size, at);
    }
    Row& row = table_.rows[index];
    if (member.type->as_record() != nullptr && member.type->has_no_data()) {
      row.remark = "empty";
      if (member.is_base() || member.lends_space) row.range.size = Bits();
    } else if (at.limit < at.offset + member.size && member.lends_space) {
      row.remark = "its tail is reused";
    }
    if (is_step) path_.pop_back();
  }

  Row& add_leaf(std::string name, const Type& type, BitRange range, const Position& at) {
    Row& row = add_row(Row::Kind::kLeaf, std::move(name), range, at);
    row.type = &type;
    row.value = values_.of(type, range, path_);
    return row;
  }

  bool is_too_deep(const Position& at) const {
    return options_.depth && at.depth + 1 >= *options_.depth;
  }

  bool has_element_rows(const Type& array, const Position& at) const {
    if (array.size == 0) return false;
    if (is_character_array(array) && object_.content &&
        text_length({&array, at.offset}, *object_.content))
      return false;
    return options_.all || array.element->is(Kind::kArray) ||
           array.element->as_record() != nullptr || !array.element->is_dense();
  }

  void add_value(std::string name, const Type& type, Bits size, const Position& at) {
    const Type& bare = type.bare();
    const BitRange range{at.offset, size};
    Position inner = at;
    ++inner.depth;
    if (type.innermost().kind == Kind::kOpaque) {
      Row& row = add_row(Row::Kind::kUnknown, std::move(name), range, at);
      row.type = &type;
      row.value = "";
      row.remark = "unknown";
      if (std::ranges::count(table_.notes, note_for(type)) == 0)
        table_.notes.push_back(note_for(type));
      return;
    }
    const bool has_rows =
        bare.record ? !bare.has_no_data() : bare.kind == Kind::kArray && has_element_rows(bare, at);
    const bool is_internal = is_library_internal(type) && !options_.all && !at.in_library;
    if (!has_rows || is_internal || is_too_deep(at)) {
      add_closed(std::move(name), type, range, at, has_rows && !is_internal);
      return;
    }
    Row& row = add_row(Row::Kind::kGroup, std::move(name), range, at);
    row.type = &type;
    row.value = is_library_internal(type) && !at.in_library ? values_.of(type, range, path_) : "";
    if (bare.record) {
      add_members(bare, inner);
    } else {
      add_elements(bare, inner);
    }
    add_padding("padding", at.offset + bare.bits(), range.end(), inner, "rounds an atomic up");
  }

  static std::string note_for(const Type& opaque) {
    return fmt::format("Unknown: {}.", opaque.innermost().why_opaque);
  }

  // One row for the whole member, and rows for the holes in it.
  void add_closed(std::string name, const Type& type, BitRange range, const Position& at,
                  bool only_totals) {
    const Type& bare = type.bare();
    if (bare.kind == Kind::kFloat && value_bytes(bare) < type.size) {
      const Bits end = range.offset + Bits::of_bytes(value_bytes(bare));
      add_leaf(std::move(name), type, BitRange::between(range.offset, end), at);
      add_padding("padding", end, range.end(), at, "x87 uses 10 bytes");
      return;
    }
    Row& row = add_leaf(std::move(name), type, range, at);
    if (const auto length = object_.content && is_character_array(bare) && !at.in_union
                                ? text_length({&bare, at.offset}, *object_.content)
                                : std::nullopt) {
      row.preview.size = std::min<uint64_t>(row.preview.size, *length + 1);
    }
    if (bare.is_flexible) row.remark = "flexible: runs on past the end";
    if (only_totals) {
      row.preview.size = 0;
      describe_padding(row, type.padding_bits);
      return;
    }
    Position inner = at;
    ++inner.depth;
    add_inner_holes({&type, at.offset}, inner, true, !at.in_union);
  }

  void add_inner_holes(Part part, const Position& at, bool padding, bool unused) {
    std::map<Bits, std::pair<Row::Kind, BitRange>> holes;
    if (padding && !part.type->padding_bits.is_zero() && part.offset < at.limit) {
      for (const BitRange run : unshown_.take(BitRange::between(part.offset, at.limit)))
        holes[run.offset] = {Row::Kind::kPadding, run};
    }
    if (unused && (part.type->size <= Content::kWindow || is_character_array(*part.type))) {
      for (const BitRange run : unused_ranges(part, object_))
        holes[run.offset] = {Row::Kind::kUnused, run};
    }
    for (size_t shown = 0; const auto& [offset, hole] : holes) {
      if (!options_.all && shown++ == kHolesInFold) {
        add_row(Row::Kind::kFold, "(more holes)",
                BitRange::between(offset, holes.rbegin()->second.second.end()), at)
            .value = "";
        break;
      }
      add_hole(hole.first, hole.first == Row::Kind::kUnused ? "unused" : "padding", hole.second, at,
               "");
    }
  }

  void describe_padding(Row& row, Bits amount) {
    if (amount.is_zero()) return;
    row.remark = amount_text(amount) + " of padding";
    if (row.range.bytes_touched() > Content::kWindow) return;
    if (const uint64_t dirty = tally_padding(object_, row.range, coverage_).dirty_bytes;
        dirty != 0) {
      row.alarms.push_back(counted(dirty, "byte") + " not zero");
    }
  }

  // How many elements from `first` on are equal to it, padding included.
  uint64_t run_length(const Type& array, const Position& at, uint64_t first) const {
    const uint64_t stride = array.element->size;
    return object_.content
               ? object_.content->count_repeats(at.offset.floor_bytes() + (first * stride), stride,
                                                array.count - first)
               : array.count - first;
  }

  void add_fold(const Type& array, const Position& at, uint64_t first, uint64_t count,
                std::string text) {
    const Bits stride = array.element->bits();
    Row& row = add_row(
        Row::Kind::kFold,
        count > 1 ? fmt::format("[{}..{}]", first, first + count - 1) : fmt::format("[{}]", first),
        {at.offset + stride * first, stride * count}, at);
    row.value = std::move(text);
  }

  void add_elements(const Type& array, const Position& at) {
    const Bits stride = array.element->bits();
    uint64_t index = 0;
    for (uint64_t runs = 0; index < array.count && (options_.all || runs < kRunsShown); ++runs) {
      path_.emplace_back(index);
      add_value(fmt::format("[{}]", index), *array.element, stride,
                at.inside(stride * index, stride));
      path_.pop_back();
      const uint64_t run = options_.all ? 1 : run_length(array, at, index);
      if (run > 1) add_fold(array, at, index + 1, run - 1, fmt::format("same as [{}]", index));
      index += run;
    }
    if (index < array.count) {
      add_fold(array, at, index, array.count - index, fmt::format("{} more", array.count - index));
      describe_padding(table_.rows.back(), array.element->padding_bits * (array.count - index));
    }
    add_padding("padding", at.offset + stride * array.count, at.offset + array.bits(), at,
                "rounds a vector up");
  }

  Table& table_;
  const Object& object_;
  const ShowOptions& options_;
  size_t most_rows_;
  Progress& progress_;
  ValueText values_;
  Coverage coverage_;
  std::map<const Type*, HoleReasons> reasons_;
  UnshownPadding unshown_;
  std::vector<PathStep> path_;
};

}  // namespace

bool fill_rows(Table& table, const ShowOptions& options, size_t most_rows, Progress& progress) {
  try {
    RowBuilder(table, options, most_rows, progress).build();
    return true;
  } catch (const TooManyRows&) {
    return false;
  }
}

}  // namespace padlens
