#include "verbs/census/idle_members.h"

#include <absl/container/flat_hash_set.h>

#include <ranges>

#include "model/parts.h"
#include "value/graph/kinship.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// In fewer objects, a member may be constant by chance.
constexpr uint64_t kFewestObjects = 16;
// Past this much of an object, only the members of its members are compared.
constexpr uint64_t kComparedBytes = 4096;

struct Observed {
  uint64_t count = 0;
  std::vector<uint8_t> first;
  std::vector<uint8_t> differing;
};

class Observer {
 public:
  Observer(size_t shape_count, Memory& memory, Progress& progress)
      : by_shape(shape_count), memory_(memory), progress_(progress) {}

  void observe(const Shape& shape, uint64_t address, uint64_t count) {
    Observed& seen = by_shape[shape.number];
    const uint64_t size = std::min(shape.size(), kComparedBytes);
    seen.differing.resize(size);
    for (uint64_t i = 0; i < count; ++i, address += shape.size()) {
      if (++done_ % (1 << 16) == 0) progress_.step("Objects compared", done_, 0);
      memory_.prefetch(address + 1024);
      const ByteView bytes = memory_.bytes(address, size);
      if (seen.count++ == 0) seen.first.assign_range(bytes);
      if (bytes.size() != size || seen.first.size() != size) {
        seen.first.resize(size);
        std::ranges::fill(seen.differing, 0xff);
        return;
      }
      compare(bytes.data(), seen.first.data(), seen.differing.data(), size);
      for (size_t part = 0; size < shape.size() && part < shape.parts.size(); ++part) {
        const Shape::Inner& inner = shape.parts[part];
        observe(*inner.shape, address + inner.offset, inner.count);
      }
    }
  }

  std::vector<Observed> by_shape;

 private:
  static void compare(const uint8_t* __restrict bytes, const uint8_t* __restrict first,
                      uint8_t* __restrict differing, size_t size) {
    for (size_t i = 0; i < size; ++i) differing[i] |= bytes[i] ^ first[i];
  }

  Memory& memory_;
  Progress& progress_;
  uint64_t done_ = 0;
};

// The bits of a member in the objects of one type, without its padding. Nothing if they vary.
std::optional<std::vector<uint8_t>> constant_value(const Part& member, const Observed& seen) {
  const BitRange range = member.range();
  if (range.end().ceil_bytes() > seen.first.size()) return std::nullopt;
  const bool has_holes = !member.is_bit_field() && !member.type->is_dense();
  const Mask padding =
      has_holes ? Coverage().masks(*member.type, 0, member.type->size).padding : Mask();
  std::vector<uint8_t> value;
  for (uint64_t i = 0; i < range.bytes_touched(); ++i) {
    const uint64_t at = range.first_byte() + i;
    const uint8_t mask = bits_in_byte(range, at, member.type->target->order) &
                         ~(i < padding.size() ? padding[i] : 0);
    if ((seen.differing[at] & mask) != 0) return std::nullopt;
    value.push_back(seen.first[at] & mask);
  }
  return value;
}

// What is known of one record from all the types that have one.
struct Findings {
  const Type* type = nullptr;
  uint64_t count = 0;
  std::map<uint64_t, std::optional<std::vector<uint8_t>>> values;  // By the member's index.
};

void add_findings(const Shape& shape, const Observed& seen,
                  std::map<std::pair<std::string, uint64_t>, Findings>& all) {
  walk_parts({shape.type}, [&](Trail trail) {
    const Part& whole = trail.back();
    const Type& type = whole.type->bare();
    // The members of a large object were observed on their own.
    const bool is_base = whole.member != nullptr && whole.member->is_base();
    if (trail.size() > 1 && !is_base && shape.size() > kComparedBytes) return Selection::none();
    if (!type.record) return type.innermost().record ? Selection() : Selection::none();
    if (type.record->is_union() || is_library_internal(type)) return Selection::none();
    if (is_library_name(type.name) || (type.is_anonymous && !whole.type->is_typedef))
      return Selection();
    const Type& named = type.is_anonymous ? *whole.type : type;
    Findings& findings = all[{named.name, type.signature}];
    findings.type = &named;
    findings.count += seen.count;
    for_each_part(whole, {}, [&](const Part& part) {
      const bool is_tail = part.member == &type.record->members.back() && tail_of(type);
      if (!part.member->is_field() || part.member->size.is_zero() || is_tail) return;
      const std::optional<std::vector<uint8_t>> value = constant_value(part, seen);
      if (auto& known = findings.values.try_emplace(part.index, value).first->second;
          known != value)
        known.reset();
    });
    return Selection();
  });
}

// For each container by its name, whether it ever had an element.
absl::flat_hash_map<std::string, bool> container_use(const Shapes& shapes) {
  absl::flat_hash_map<std::string, bool> was_filled;
  for (uint32_t number = 0; number < shapes.size(); ++number) {
    for (const Slot& slot : shapes[number].slots) {
      if (slot.kind == Slot::Kind::kContainer || slot.kind == Slot::Kind::kString)
        was_filled[name_of(slot, shapes[number])] |= slot.was_filled;
    }
  }
  return was_filled;
}

}  // namespace

std::vector<IdleRecord> find_idle_members(const Population& population, Memory& memory,
                                          Progress& progress) {
  Observer observer(population.shapes.size(), memory, progress);
  for_each_sighting(population, [&](const Sighting& row) {
    observer.observe(*row.shape, row.address, row.count);
  });
  std::map<std::pair<std::string, uint64_t>, Findings> all;
  for (uint32_t number = 0; const Observed& seen : observer.by_shape) {
    if (seen.count != 0) add_findings(population.shapes[number], seen, all);
    ++number;
  }
  const absl::flat_hash_map<std::string, bool> was_filled = container_use(population.shapes);
  std::vector<IdleRecord> records;
  for (const Findings& findings : std::views::values(all)) {
    if (findings.count < kFewestObjects) continue;
    IdleRecord record{findings.type, findings.count};
    for (const auto& [index, value] : findings.values) {
      using enum IdleMember::State;
      const Member& member = findings.type->as_record()->members[index];
      const LibraryKind kind = library_kind(*member.type);
      const auto use = was_filled.find(findings.type->name + "." + member.name);
      if (use != was_filled.end() && !use->second &&
          (kind == LibraryKind::kString || kind == LibraryKind::kSequence ||
           kind == LibraryKind::kMap)) {
        record.members.push_back({member.name, kEmpty});
      } else if (value && !member.name.empty() && !member.type->has_no_data() &&
                 !is_synchroniser(*member.type)) {
        const bool is_zero = std::ranges::all_of(*value, [](uint8_t byte) { return byte == 0; });
        record.members.push_back({member.name, is_zero ? kZero : kConstant});
      }
    }
    if (!record.members.empty()) records.push_back(std::move(record));
  }
  return records;
}

}  // namespace padlens
