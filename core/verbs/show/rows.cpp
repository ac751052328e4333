// A part of an object gets one of two treatments. An open one is a group row, followed by the rows
// of its members or elements and of the gaps between them. A closed one is a single row with a
// value, followed by a row for each hole in it. Scalars, text and the standard library's classes
// are closed.
#include "verbs/show/rows.h"

#include <fmt/format.h>

#include <map>

#include "abi/derivation.h"
#include "model/holders.h"
#include "model/variants.h"
#include "support/limits.h"
#include "value/contents.h"
#include "value/residue.h"
#include "value/unused.h"
#include "value/value_text.h"

namespace padlens {
namespace {

// Without --all, an array shows this many runs of equal elements, and a closed member this many
// holes.
constexpr uint64_t kRunsShown = 6;
constexpr size_t kHolesInFold = 8;

struct TooManyRows {};

// What the parts around a row mean for it.
struct Surroundings {
  // Holes past this are left to an outer record, whose members use the room.
  Bits limit;
  // That of the innermost record, whose byte order numbers the bits.
  const Target* target = nullptr;
  unsigned depth = 0;
  // Members overlap here, so a gap is padding only where the object's mask says so.
  bool is_shared = false;
  // No member is known to be the active one.
  bool in_union = false;
  // Inside a library type that was asked for, whose insides are then shown.
  bool in_library = false;
  // Inside the value of an optional or a variant, which lists the unused bytes of all of it.
  bool in_choice = false;
  // Inside an enum with data, which lists all the holes in it.
  bool in_variant = false;

  Surroundings up_to(Bits end) const {
    Surroundings narrower = *this;
    narrower.limit = std::min(limit, end);
    return narrower;
  }
  Surroundings deeper() const {
    Surroundings inner = *this;
    ++inner.depth;
    return inner;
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

// A member's size, less the tail that a later member reuses. `later` is in order of offset.
Bits claimed_size(const Part& member, std::span<const Part> later) {
  const Record* record = member.type->as_record();
  if (record == nullptr) return member.range().size;
  if (member.type->has_no_data()) return {};
  const Bits data_end = member.offset + Bits::of_bytes(record->sizes.data_size);
  for (const Part& next : later) {
    if (next.offset >= member.range().end()) break;
    if (next.offset >= data_end && !next.type->has_no_data()) return next.offset - member.offset;
  }
  return member.range().size;
}

class RowBuilder {
 public:
  RowBuilder(Table& table, const Object& object, const ShowOptions& options, size_t most_rows,
             Progress& progress)
      : table_(table),
        object_(object),
        options_(options),
        most_rows_(most_rows),
        progress_(progress),
        values_(object),
        unshown_(*object.type) {}

  void build() {
    const Part whole{object_.type};
    const Surroundings top{.limit = whole.type->bits(), .target = whole.type->target};
    table_.rows.clear();
    trail_ = {whole};
    if (const std::optional<ElementsOf>& elements = table_.elements_of;
        elements && !is_text(whole)) {
      add_elements(whole, top, elements->most_listed);
    } else if (whole.type->as_record() != nullptr && table_.shows_insides) {
      add_members(whole, top);
    } else if (has_element_rows(whole)) {
      add_elements(whole, top, runs_shown());
    } else {
      add_rows_of(whole, top).name =
          object_.label.empty() ? (object_.content ? "(value)" : whole.type->name) : object_.label;
    }
  }

 private:
  enum class InnerHoles : uint8_t { kPadding, kUnused, kBoth };

  uint64_t runs_shown() const { return options_.all ? UINT64_MAX : kRunsShown; }

  Row& add_row(Row::Kind kind, BitRange range, const Surroundings& around) {
    if (table_.rows.size() >= most_rows_) throw TooManyRows();
    if (table_.rows.size() % 1024 == 0)
      progress_.step("Laying out", range.first_byte(), object_.type->size);
    Row& row = table_.rows.emplace_back();
    row.kind = kind;
    row.depth = around.depth;
    row.order = around.target->order;
    row.range = range;
    if (kind != Row::Kind::kGroup && !row.is_fold()) take_preview(row);
    return row;
  }

  void take_preview(Row& row) const {
    if (!object_.content) return;
    const Slice start = object_.content->slice(
        row.range.first_byte(), std::min<uint64_t>(row.range.bytes_touched(), Row::kPreviewBytes));
    row.take_preview(start.bytes, start.missing);
  }

  Row& add_hole(Row::Kind kind, BitRange range, const Surroundings& around) {
    Row& row = add_row(kind, range, around);
    if (!object_.content) return row;
    Residue residue = residue_in(range, object_, around.target);
    if (residue.is_dirty() && range.offset < flexible_start(*object_.type))
      row.alarms.push_back({.kind = Alarm::Kind::kResidue, .subject = std::move(residue.text)});
    if (residue.kind != Residue::Kind::kUnavailable) row.value = "";
    return row;
  }

  void add_padding(Row::Kind kind, Bits from, Bits to, const Surroundings& around,
                   Row::Remark remark, const std::string& reason = {}) {
    to = std::min(to, around.limit);
    if (from >= to || around.in_variant) return;
    const BitRange gap = BitRange::between(from, to);
    for (const BitRange run : around.is_shared ? unshown_.take(gap) : std::vector{gap}) {
      Row& row = add_hole(kind, run, around);
      row.remark = remark;
      row.reason = reason;
    }
  }

  void add_members(const Part& whole, Surroundings around) {
    const Type& type = whole.type->bare();
    const Record& record = *type.record;
    around.target = type.target;
    if (record.has_variants()) return add_variants(whole, around);
    const bool shows_unused = !around.in_union && has_rule_for_unused(type);
    around.is_shared |= record.members_overlap;
    around.in_library |= is_library_internal(type);
    around.in_union |= record.is_union() || shows_unused;
    std::vector<Part> members;
    // The empty bases of a std::pair mean nothing to its user.
    const bool hides_empty_bases = !options_.all && is_library_name(type.name);
    for_each_part(whole, {.by_offset = true}, [&](const Part& member) {
      if (!hides_empty_bases || !member.member->is_base() || !member.type->has_no_data())
        members.push_back(member);
    });
    const HoleReasons& reasons = reasons_.try_emplace(&type, type).first->second;
    Bits covered = whole.offset;
    for (size_t i = 0; i < members.size(); ++i) {
      const Part& member = members[i];
      if (covered < member.offset)
        add_padding(Row::Kind::kPadding, covered, member.offset, around, Row::Remark::kHoleReason,
                    reasons.before(member.index));
      const Bits end =
          record.is_union()
              ? member.range().end()
              : member.offset + claimed_size(member, std::span(members).subspan(i + 1));
      add_member(member, around.up_to(end));
      covered = std::max(covered, end);
    }
    if (const Bits end = whole.offset + type.bits(); covered < end)
      add_padding(Row::Kind::kTailPadding, covered, end, around, Row::Remark::kHoleReason,
                  reasons.tail());
    if (shows_unused) add_inner_holes({&type, whole.offset}, around, InnerHoles::kUnused);
  }

  // A value shows only its active variant. A type shows each one, and then the padding that is
  // left where none of them has data.
  void add_variants(const Part& whole, Surroundings around) {
    const Record& record = *whole.type->as_record();
    const std::optional<ChoiceState> state =
        object_.content ? choice_state(whole, *object_.content) : std::nullopt;
    const Member* active = state && state->active ? state->active->member : nullptr;
    const bool shows_unused = active != nullptr && !around.in_union;
    const auto first_row = std::ssize(table_.rows);
    around.in_library &= !is_library_internal(*whole.type);
    Surroundings inside = around;
    inside.is_shared = inside.in_variant = true;
    inside.in_union |= active == nullptr;
    for_each_part(whole, {}, [&](const Part& part) {
      if (part.member->role != Role::kVariant) {
        if (active == nullptr || !holds_niche(record, *active))
          add_tag(part, record, active, inside);
      } else if (active == nullptr || active == part.member) {
        add_variant(part, inside, active != nullptr);
      }
    });
    if (around.in_variant) return;
    add_inner_holes({whole.type, whole.offset}, around,
                    shows_unused ? InnerHoles::kBoth : InnerHoles::kPadding);
    if (active != nullptr)
      std::ranges::stable_sort(table_.rows.begin() + first_row, table_.rows.end(), {},
                               [](const Row& row) { return row.range.offset; });
  }

  void add_tag(const Part& tag, const Record& record, const Member* active,
               const Surroundings& around) {
    const size_t index = table_.rows.size();
    add_member(tag, around);
    Row& row = table_.rows[index];
    if (active != nullptr && row.value) *row.value += fmt::format(" ({})", active->name);
    for (const Member& variant : record.members) {
      if (variant.role != Role::kVariant || !holds_niche(record, variant)) continue;
      row.remark = Row::Remark::kNiche;
      row.reason = variant.name;
    }
  }

  void add_variant(const Part& variant, Surroundings around, bool is_active) {
    if (!is_active) {
      Row& row = add_row(Row::Kind::kGroup,
                         extent_of_variant(*variant.member).moved_by(variant.offset), around);
      row.name = variant.member->name;
      row.value = "";
      around = around.deeper();
      if (options_.depth && around.depth >= *options_.depth) return;
    }
    trail_.push_back(variant);
    for_each_part(variant, {.by_offset = true}, [&](const Part& member) {
      add_member(member, around.up_to(member.range().end()));
    });
    trail_.pop_back();
  }

  void add_member(const Part& part, const Surroundings& around) {
    const Member& member = *part.member;
    trail_.push_back(part);
    Row& row = part.is_bit_field() ? add_leaf(part, around) : add_rows_of(part, around);
    trail_.pop_back();
    row.name = part.is_bit_field() ? member.name : label_of(member);
    row.is_bit_field = part.is_bit_field();
    if (!member.is_field() || member.name.empty()) row.step = Row::Step::kNone;
    if (member.type->as_record() != nullptr && member.type->has_no_data()) {
      row.remark = Row::Remark::kEmpty;
      if (member.is_base() || member.lends_space) row.range.size = Bits();
    } else if (around.limit < part.range().end() && member.lends_space) {
      row.remark = Row::Remark::kTailReused;
    }
  }

  Row& add_leaf(const Part& part, const Surroundings& around) {
    Row& row = add_row(Row::Kind::kLeaf, part.range(), around);
    row.type = part.type;
    describe(row, around);
    return row;
  }

  void describe(Row& row, const Surroundings& around) {
    Description description = values_.describe(trail_);
    row.value = std::move(description.text);
    row.contents = std::move(description.contents);
    if (description.flaw != Flaw::kNone)
      row.alarms.push_back({.kind = Alarm::Kind::kFlaw, .flaw = description.flaw});
    if (description.is_unrecognised && row.value == "" && !around.in_library)
      row.remark = Row::Remark::kNotRecognised;
  }

  bool is_text(const Part& part) const {
    return is_character_array(*part.type) && object_.content &&
           text_length({&part.type->bare(), part.offset}, *object_.content);
  }

  bool has_element_rows(const Part& part) const {
    const Type& array = part.type->bare();
    if (array.kind != Kind::kArray || array.size == 0) return false;
    if (is_text(part)) return false;
    return options_.all || array.element->is(Kind::kArray) ||
           array.element->as_record() != nullptr || !array.element->is_dense();
  }

  // Adds the row of the part at the end of the trail, and those inside it. Returns the first.
  Row& add_rows_of(const Part& part, const Surroundings& around) {
    const Type& type = *part.type;
    if (type.innermost().kind == Kind::kOpaque) return add_unknown(part, around);
    const bool has_rows = type.bare().record ? !type.bare().has_no_data() : has_element_rows(part);
    const bool is_summarised = is_library_internal(type) && !around.in_library;
    if (is_summarised && !options_.all && is_choice(type) && !type.has_variants())
      return add_choice(part, around);
    if (!has_rows || (is_summarised && !options_.all)) return add_closed(part, around);
    if (options_.depth && around.depth + 1 >= *options_.depth) {
      Row& row = add_leaf(part, around);
      row.preview.size = 0;
      describe_padding(row, type.padding_bits);
      return row;
    }
    Row& row = add_row(Row::Kind::kGroup, part.range(), around);
    row.type = &type;
    row.value = "";
    if (is_summarised) describe(row, {.in_library = true});
    if (type.has_variants()) {
      describe(row, around);
      row.contents.clear();
      if (row.value) row.value = row.value->substr(0, row.value->find('('));
    }
    type.bare().record ? add_members(part, around.deeper())
                       : add_elements(part, around.deeper(), runs_shown());
    add_padding(Row::Kind::kPadding, part.offset + type.bare().bits(), part.range().end(),
                around.deeper(), Row::Remark::kRoundsAtomicUp);
    return row;
  }

  // Only the active member is shown. If that is a record, its members get rows.
  Row& add_choice(const Part& part, const Surroundings& around) {
    const std::optional<ChoiceState> state =
        object_.content ? choice_state({part.type, part.offset}, *object_.content) : std::nullopt;
    if (!state || !state->active) return add_closed(part, around);
    const Part& active = *state->active;
    const bool is_too_deep = options_.depth && around.depth + 1 >= *options_.depth;
    if (active.type->as_record() == nullptr || is_library_internal(*active.type) || is_too_deep) {
      Row& row = add_closed(part, around);
      row.held = state->is_one_of_several ? active.type : nullptr;
      if (row.held != nullptr) row.remark = Row::Remark::kHoldsType;
      return row;
    }
    Row& row = add_row(Row::Kind::kGroup, part.range(), around);
    row.type = part.type;
    row.value = values_.describe(trail_).text;
    const auto first_inner = std::ssize(table_.rows);
    Surroundings inside = around.deeper();
    inside.is_shared = inside.in_choice = true;
    trail_.push_back(active);
    add_members(active, inside);
    trail_.pop_back();
    add_inner_holes({part.type, part.offset}, around.deeper(),
                    around.in_union || around.in_choice ? InnerHoles::kPadding : InnerHoles::kBoth);
    std::ranges::stable_sort(table_.rows.begin() + first_inner, table_.rows.end(), {},
                             [](const Row& inner) { return inner.range.offset; });
    return row;
  }

  Row& add_unknown(const Part& part, const Surroundings& around) {
    Row& row = add_row(Row::Kind::kUnknown, part.range(), around);
    row.type = part.type;
    row.value = "";
    note_unknown(*part.type);
    return row;
  }

  void note_unknown(const Type& type) {
    const Type* inner = first_unknown_part(type);
    if (inner != nullptr && !std::ranges::contains(table_.why_unknown, inner->why_opaque))
      table_.why_unknown.push_back(inner->why_opaque);
  }

  // One row for the whole part, and rows for the holes in it.
  Row& add_closed(const Part& part, const Surroundings& around) {
    const Type& bare = part.type->bare();
    Row& row = add_leaf(part, around);
    if (!bare.unknown_bits.is_zero()) note_unknown(bare);
    if (!bare.record && bare.element == nullptr && !bare.padding_bits.is_zero()) {
      const Row::Remark remark =
          bare.kind == Kind::kFloat ? Row::Remark::kBeyondX87Value : Row::Remark::kBeyondWidth;
      row.range = bits_of_scalar(bare).possible_value().moved_by(part.offset);
      take_preview(row);
      add_padding(Row::Kind::kPadding, part.offset, row.range.offset, around, remark);
      add_padding(Row::Kind::kPadding, row.range.end(), part.range().end(), around, remark);
      return row;
    }
    if (object_.content && is_character_array(bare) && !around.in_union) {
      if (const auto length = text_length({&bare, part.offset}, *object_.content))
        row.preview.size = std::min<uint64_t>(row.preview.size, *length + 1);
    }
    if (bare.is_flexible) row.remark = Row::Remark::kFlexible;
    add_inner_holes({part.type, part.offset}, around.deeper(),
                    around.in_union || around.in_choice ? InnerHoles::kPadding : InnerHoles::kBoth);
    return row;
  }

  void add_inner_holes(const Part& part, const Surroundings& around, InnerHoles wanted) {
    if (around.in_variant) return;
    std::map<Bits, std::pair<Row::Kind, BitRange>> holes;
    if (wanted != InnerHoles::kUnused && !part.type->padding_bits.is_zero() &&
        part.offset < around.limit) {
      for (const BitRange run : unshown_.take(BitRange::between(part.offset, around.limit)))
        holes[run.offset] = {Row::Kind::kPadding, run};
    }
    if (wanted != InnerHoles::kPadding &&
        (part.type->size <= Content::kWindow || is_character_array(*part.type))) {
      for (const BitRange run : unused_ranges(part, object_))
        holes[run.offset] = {Row::Kind::kUnused, run};
    }
    for (size_t shown = 0; const auto& [offset, hole] : holes) {
      if (!options_.all && !options_.lists_every_hole && shown++ == kHolesInFold) {
        add_row(Row::Kind::kMoreHoles,
                BitRange::between(offset, holes.rbegin()->second.second.end()), around)
            .value = "";
        break;
      }
      add_hole(hole.first, hole.second, around);
    }
  }

  // For a row whose holes get no rows of their own.
  void describe_padding(Row& row, Bits amount) {
    if (amount.is_zero()) return;
    row.remark = Row::Remark::kHoldsPadding;
    row.padding = amount;
    if (!object_.content || row.range.bytes_touched() > Content::kWindow) return;
    if (const uint64_t dirty = tally_padding(object_, row.range, coverage_).dirty_bytes; dirty != 0)
      row.alarms.push_back({.kind = Alarm::Kind::kDirtyPadding, .amount = Bits::of_bytes(dirty)});
  }

  Row& add_fold(Row::Kind kind, const Part& first, uint64_t count, const Surroundings& around) {
    Row& row = add_row(kind, {first.offset, first.type->bits() * count}, around);
    row.step = Row::Step::kElement;
    row.first_element = first.index;
    row.element_count = count;
    return row;
  }

  void add_elements(const Part& whole, const Surroundings& around, uint64_t most_runs) {
    const Type& array = whole.type->bare();
    const ElementsOf* outer =
        trail_.size() == 1 && table_.elements_of ? &*table_.elements_of : nullptr;
    uint64_t index = 0;
    for (uint64_t runs = 0; index < array.count && runs < most_runs; ++runs) {
      const Part element = whole.element(index);
      trail_.push_back(element);
      Row& row = add_rows_of(element, around.up_to(element.range().end()));
      trail_.pop_back();
      row.name = element_label(element, object_, outer != nullptr && outer->has_keys);
      if (outer != nullptr && outer->lie_apart && row.remark == Row::Remark::kNone) {
        row.remark = Row::Remark::kLiesAt;
        row.address = object_.address_of(element.offset).value_or(0);
      }
      row.step = Row::Step::kElement;
      // The page draws each hole of a short array.
      const bool lists_each =
          options_.lists_every_hole && !array.element->is_dense() && array.count <= kRunsShown;
      const uint64_t run =
          options_.all || lists_each ? 1 : run_length(element, array.count - index);
      if (run > 1) {
        Row& fold = add_fold(Row::Kind::kRepeats, whole.element(index + 1), run - 1, around);
        if (options_.lists_every_hole)
          describe_padding(fold, array.element->padding_bits * (run - 1));
      }
      index += run;
    }
    if (const uint64_t rest = array.count - index; rest > 0)
      describe_padding(add_fold(Row::Kind::kMoreElements, whole.element(index), rest, around),
                       array.element->padding_bits * rest);
    add_padding(Row::Kind::kPadding, whole.element(array.count).offset, whole.offset + array.bits(),
                around, Row::Remark::kRoundsVectorUp);
  }

  // How many of up to `most` elements from `first` on are equal to it, padding included.
  uint64_t run_length(const Part& first, uint64_t most) const {
    return object_.content
               ? object_.content->count_repeats(first.offset.floor_bytes(), first.type->size, most)
               : most;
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
  std::vector<Part> trail_;
};

}  // namespace

bool fill_rows(Table& table, const Object& object, const ShowOptions& options, size_t most_rows,
               Progress& progress) {
  try {
    RowBuilder(table, object, options, most_rows, progress).build();
    return true;
  } catch (const TooManyRows&) {
    return false;
  }
}

}  // namespace padlens
