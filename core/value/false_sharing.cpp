#include "value/false_sharing.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "abi/engine.h"
#include "model/holders.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

bool is_written(const Type& type) {
  bool is_volatile = false;
  for (const Type* level = &type; level->kind == Kind::kAlias; level = level->element)
    is_volatile |= level->is_volatile;
  return is_synchroniser(type) || (is_volatile && !type.is(Kind::kArray));
}

// Null unless it is a std::vector. Its elements lie side by side, as those of an array do.
const Type* element_of_vector(const Type& type) {
  const Record* record = type.as_record();
  return record != nullptr && record->template_argument &&
                 std_template(type.bare().name) == "std::vector"
             ? record->template_argument(0)
             : nullptr;
}

// As source spells it, in which a std::array has its elements directly.
std::string users_path(Trail trail) {
  std::vector<Part> steps;
  for (const Part& part : trail) {
    if (&part == trail.data() || !is_array_wrapper((&part)[-1].type->bare().name))
      steps.push_back(part);
  }
  return path_of(steps);
}

AlignasFix fix_for_elements(const Type& element, uint64_t count, std::string array,
                            uint32_t line_size) {
  const bool has_own_name =
      element.as_record() != nullptr && !is_synchroniser(element) && !element.name.starts_with('(');
  return {.targets = {has_own_name ? element.name : "a struct around each element of " + array},
          .grown = std::move(array),
          .old_size = element.size * count,
          .new_size = round_up(element.size, line_size) * count};
}

}  // namespace

// A member that matters here, with the way to it from the whole object.
struct SharingFinder::Spot {
  enum class Use : uint8_t { kAtomic, kOtherWriter, kPlain };

  Use use = Use::kPlain;
  std::vector<Part> trail;
  std::string path;

  BitRange range() const { return trail.back().range(); }
  SharedLine::Side side() const { return {path, range(), use != Use::kPlain}; }
};

// Two members are parted where their ways divide, by aligning the later one.
class SharingFinder::Fixes {
 public:
  explicit Fixes(uint32_t line_size) : line_size_(line_size) {}

  // False if the two are alternatives of a union, or if their array or record has this fix already.
  bool add(const Spot& earlier, const Spot& later, SharedLine& line, FalseSharing& found) {
    const auto [left, right] =
        std::ranges::mismatch(earlier.trail, later.trail, {}, &Part::index, &Part::index);
    const Type& parent = right[-1].type->bare();
    if (parent.record)
      return !parent.record->is_union() && aligned_[&parent].insert(right->index).second;
    const Type& element = parent.innermost().record ? parent.innermost() : *later.trail.back().type;
    // An array of several dimensions is mended once, and as a whole.
    auto array = right - 1;
    while (array != later.trail.begin() && array->member == nullptr) --array;
    if (!arrays_.insert(array->member).second) return false;
    line.kind = SharedLine::Kind::kElements;
    const std::string path = users_path(Trail(later.trail.begin(), array + 1));
    const std::string root =
        later.path.substr(0, later.path.size() - users_path(later.trail).size());
    const std::string name =
        path.empty() ? root.substr(0, root.find_last_not_of('.') + 1) : root + path;
    found.fixes.push_back(fix_for_elements(element, array->type->size / element.size,
                                           name.empty() ? "the array" : name, line_size_));
    found.arrays.push_back({&element, found.lines.size(), found.fixes.size() - 1});
    return true;
  }

  void finish(FalseSharing& found) const {
    const auto first = std::ssize(found.fixes);
    for (const auto& [type, indices] : aligned_) {
      AlignasFix fix{.grown = type->name, .old_size = type->size};
      std::vector<Member> members = type->record->members;
      for (const size_t index : indices) {
        // The fix inside such a member aligns it too.
        if (aligned_.contains(&members[index].type->innermost())) continue;
        members[index].explicit_align = line_size_;
        fix.targets.push_back(members[index].is_base() ? members[index].name
                                                       : label_of(members[index]));
      }
      if (type->record->rules && type->record->is_c_family())
        fix.new_size = lay_out({*type, members, *type->record->rules}).size;
      if (!fix.targets.empty()) found.fixes.push_back(std::move(fix));
    }
    std::ranges::stable_sort(found.fixes.begin() + first, found.fixes.end(), {},
                             &AlignasFix::grown);
  }

 private:
  uint32_t line_size_;
  std::map<const Type*, std::set<size_t>> aligned_;
  std::set<const Member*> arrays_;
};

bool SharingFinder::holds_written(const Type& type) {
  if (!type.record && type.element == nullptr) return false;
  if (const auto [known, is_new] = holds_written_.try_emplace(&type); !is_new) return known->second;
  bool verdict = is_written(type);
  if (!verdict && type.element != nullptr) verdict = holds_written(*type.element);
  if (const Type* element = !verdict && type.record ? element_of_vector(type) : nullptr)
    verdict = holds_written(*element);
  // How the standard library lays its own classes out is not for its user to mend.
  if (!verdict && type.record && !is_library_internal(type))
    verdict = std::ranges::any_of(
        type.record->members, [&](const Member& member) { return holds_written(*member.type); });
  return holds_written_[&type] = verdict;
}

std::vector<SharingFinder::Spot> SharingFinder::spots_in(const Type& type,
                                                         const std::string& name) {
  // Records that each hold two of the next have exponentially many parts.
  constexpr size_t kMostSpots = 1 << 14;
  constexpr uint64_t kElementsSeen = 4;
  std::vector<Spot> spots;
  walk_parts({&type}, [&](Trail trail) {
    const Part& part = trail.back();
    if (spots.size() >= kMostSpots || part.range().size.is_zero() || part.type->has_no_data())
      return Selection::none();
    const bool is_whole = is_written(*part.type) || element_of_vector(*part.type) != nullptr;
    if (!is_whole && holds_written(*part.type))
      return Selection{.by_offset = true, .element_count = kElementsSeen};
    const bool is_buffer = part.type->is(Kind::kArray) || is_array_wrapper(part.type->bare().name);
    if (is_buffer) return Selection::none();
    const std::string path = users_path(trail);
    const bool is_atomic = is_synchroniser(*part.type) && !is_lock(*part.type);
    spots.push_back(
        {.use = is_atomic                                        ? Spot::Use::kAtomic
                : is_written(*part.type) && !part.is_bit_field() ? Spot::Use::kOtherWriter
                                                                 : Spot::Use::kPlain,
         .trail = {trail.begin(), trail.end()},
         .path = name + (name.empty() || path.empty() || path.starts_with('[') ? "" : ".") + path});
    if (part.member != nullptr && (part.member->is_base() || part.member->name.empty()) &&
        spots.back().path.empty())
      spots.back().path = part.type->name;
    return Selection::none();
  });
  std::ranges::stable_sort(spots, {}, [](const Spot& spot) { return spot.range().offset; });
  return spots;
}

// The best start puts the last byte of the earlier one as near to the start of a line as it can be.
bool SharingFinder::can_share(BitRange earlier, BitRange later, uint64_t align) const {
  const uint64_t last = earlier.end().ceil_bytes() - 1;
  return earlier.end() <= later.offset &&
         (last % std::min<uint64_t>(align, line_size_)) + later.first_byte() - last < line_size_;
}

void SharingFinder::check_vector(const Spot& vector, FalseSharing& found) {
  const Type* element = element_of_vector(*vector.trail.back().type);
  if (element == nullptr || !holds_written(*element)) return;
  std::vector<Spot> written = spots_in(*element, "");
  std::erase_if(written, [](const Spot& spot) { return spot.use == Spot::Use::kPlain; });
  if (written.empty() ||
      !can_share(written.back().range(), written.front().range().moved_by(element->bits()),
                 element->align))
    return;
  const auto side = [&](int index, const Spot& inner) {
    return SharedLine::Side{
        fmt::format("{}[{}]{}{}", vector.path, index, inner.path.empty() ? "" : ".", inner.path),
        vector.range()};
  };
  found.lines.push_back(
      {SharedLine::Kind::kElements, side(0, written.back()), side(1, written.front())});
  found.fixes.push_back(fix_for_elements(*element, 1, vector.path, line_size_));
  found.fixes.back().grown = "each element";
  found.arrays.push_back({&element->bare(), found.lines.size() - 1, found.fixes.size() - 1});
}

FalseSharing SharingFinder::in_type(const Type& type, const std::string& name) {
  FalseSharing found{.line_size = line_size_};
  if (!holds_written(type)) return found;
  const std::vector<Spot> spots = spots_in(type, name);
  Fixes fixes(line_size_);
  const auto check = [&](const Spot* earlier, const Spot& later, SharedLine::Kind kind) {
    if (earlier == nullptr || !can_share(earlier->range(), later.range(), type.align)) return false;
    SharedLine line{kind, earlier->side(), later.side(),
                    !can_share(earlier->range(), later.range(), line_size_)};
    if (fixes.add(*earlier, later, line, found)) found.lines.push_back(std::move(line));
    return true;
  };
  const Spot* last_writer = nullptr;
  const Spot* previous = nullptr;
  for (const Spot& spot : spots) {
    const bool is_plain = spot.use == Spot::Use::kPlain;
    const bool is_after_writer = !is_plain && check(last_writer, spot, SharedLine::Kind::kWriters);
    const bool is_pair = previous != nullptr && (is_plain ? previous->use == Spot::Use::kAtomic
                                                          : spot.use == Spot::Use::kAtomic &&
                                                                previous->use == Spot::Use::kPlain);
    if (is_pair && !is_after_writer) check(previous, spot, SharedLine::Kind::kReadMostly);
    if (is_plain) check_vector(spot, found);
    if (!is_plain) last_writer = &spot;
    previous = &spot;
  }
  fixes.finish(found);
  return found;
}

std::vector<SharingGlobal> SharingFinder::among(std::vector<Variable> globals, bool is_linked) {
  std::erase_if(globals, [&](const Variable& global) {
    return !global.address || is_library_name(global.name) || !holds_written(*global.type);
  });
  std::ranges::stable_sort(globals, {}, &Variable::address);
  std::vector<SharingGlobal> found;
  std::optional<SharedLine::Side> last_writer;
  for (const Variable& global : globals) {
    FalseSharing sharing{.line_size = line_size_};
    // What lies inside any other record is that record's own finding.
    if (global.type->is(Kind::kArray) || is_library_name(global.type->bare().name) ||
        global.type->bare().is_anonymous)
      sharing = in_type(*global.type, global.name);
    std::vector<Spot> written = spots_in(*global.type, global.name);
    std::erase_if(written, [](const Spot& spot) { return spot.use == Spot::Use::kPlain; });
    const Bits start = Bits::of_bytes(*global.address);
    if (!written.empty()) {
      SharedLine::Side first = written.front().side();
      first.range = first.range.moved_by(start);
      if (last_writer &&
          can_share(last_writer->range, first.range, is_linked ? line_size_ : global.type->align)) {
        sharing.lines.push_back({SharedLine::Kind::kWriters, *last_writer, first, !is_linked});
        const uint64_t gap = round_up(*global.address, line_size_) - *global.address;
        sharing.fixes.push_back({{global.name}, "the data", 0, gap});
      }
      last_writer = written.back().side();
      // Only the first elements of an array were listed.
      if (const Type& whole = global.type->bare();
          whole.kind == Kind::kArray && whole.count > written.back().trail[1].index + 1) {
        last_writer->range = last_writer->range.moved_by(
            whole.element->bits() * (whole.count - 1 - written.back().trail[1].index));
        const size_t bracket = global.name.size();
        last_writer->path.replace(bracket + 1, last_writer->path.find(']', bracket) - bracket - 1,
                                  std::to_string(whole.count - 1));
      }
      last_writer->range = last_writer->range.moved_by(start);
    }
    if (!sharing.lines.empty())
      found.push_back({global.name, global.declared_at, std::move(sharing)});
  }
  return found;
}

}  // namespace padlens
