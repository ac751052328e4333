#include "sources/dwarf/type_finder.h"

#include "sources/dwarf/attributes.h"
#include "support/huge_pages.h"
#include "support/namesakes.h"
#include "support/parallel.h"

namespace padlens {
namespace {

// Indexing everything costs about as much as this many passes for one name, or this many through
// outlines that were kept.
constexpr size_t kSingleLookups = 3;
constexpr size_t kLookupsInOutlines = 16;

bool is_variable_entry(const Catalog::Entry* entry) { return entry->tag == DW_TAG_variable; }

bool has_fields(const Type& type, const TypeSketch& sketch) {
  return std::ranges::all_of(sketch.fields, [&](const TypeSketch::Field& field) {
    const std::optional<Member> member = find_field(type, field.name);
    return member && (member->offset == field.offset || member->type->has_no_data());
  });
}

// Copies of a class differ where some units only declare one of its members' types.
bool are_copies(const Type& left, const Type& right) {
  return left.signature == right.signature || left.is(Kind::kOpaque) || right.is(Kind::kOpaque) ||
         (left.size == right.size && left.unknown_bits != right.unknown_bits);
}

bool is_better_known(const Type& copy, const Type& kept) {
  return !copy.is(Kind::kOpaque) &&
         (kept.is(Kind::kOpaque) || copy.unknown_bits < kept.unknown_bits);
}

}  // namespace

void TypeFinder::keep_distinct(std::vector<FoundType>& found) const {
  parallel_for_each(found.size(), "Comparing types", *options_.progress, [&](size_t index) {
    const Type& bare = found[index].type->bare();
    found[index].canonical =
        canonical_name(bare.record && !bare.is_anonymous ? bare.name : found[index].name);
  });
  for (const Namesakes& namesakes : group_namesakes(found, &FoundType::canonical)) {
    for (auto later = namesakes.begin() + 1; later != namesakes.end(); ++later) {
      FoundType& next = found[*later];
      const auto twin = std::find_if(namesakes.begin(), later, [&](size_t index) {
        return found[index].type != nullptr && are_copies(*found[index].type, next.type->bare());
      });
      if (twin == later) continue;
      if (is_better_known(*next.type, *found[*twin].type)) std::swap(found[*twin], next);
      std::ranges::move(next.aliases, std::back_inserter(found[*twin].aliases));
      next.type = nullptr;
    }
  }
  std::erase_if(found, [](const FoundType& copy) { return copy.type == nullptr; });
}

const Catalog& TypeFinder::keep(const CatalogFilter& filter) {
  Catalog& catalog = catalogs_.emplace_back(units_, filter, *options_.progress);
  catalog.complete_names([&](DieAddress address) {
    Dwarf_Die die = units_.die_at(address);
    try {
      return types_.names().qualified(die);
    } catch (const Error&) {
      return std::string(text_of(die, DW_AT_name));
    }
  });
  if (damage_.empty()) damage_ = catalog.first_damage();
  return catalog;
}

const Catalog& TypeFinder::everything() {
  if (everything_ == nullptr) {
    kept_outlines_ = {};
    everything_ = &keep({});
    types_.use_catalog(*everything_);
  }
  return *everything_;
}

// Function bodies are half of the debug info. They define no global, and seldom a type.
const Catalog& TypeFinder::outside_functions(const std::string& leaf) {
  if (by_leaf_.contains(leaf)) return *by_leaf_[leaf];
  if (everything_ != nullptr ||
      by_leaf_.size() >= (options_.many_lookups ? kLookupsInOutlines : kSingleLookups))
    return everything();
  if (options_.many_lookups) kept_outlines_.resize(units_.all().size());
  return *(by_leaf_[leaf] =
               &keep({.leaf = leaf,
                      .enter_functions = false,
                      .kept_outlines = options_.many_lookups ? &kept_outlines_ : nullptr}));
}

TypeFinder::Entries TypeFinder::with_leaf(const std::string& leaf) {
  const Entries entries = outside_functions(leaf).with_leaf(leaf);
  return std::ranges::all_of(entries, is_variable_entry) ? everything().with_leaf(leaf) : entries;
}

TypeFinder::Entries TypeFinder::with_leaf_in(const std::string& leaf, size_t unit) {
  if (!by_unit_.contains(unit)) by_unit_[unit] = &keep({.unit = unit});
  return by_unit_[unit]->with_leaf(leaf);
}

std::vector<FoundType> TypeFinder::best_types(const Entries& entries, const NameQuery& query) {
  std::multimap<unsigned, const Catalog::Entry*> ranked;
  for (const Catalog::Entry* entry : entries) {
    if (is_variable_entry(entry) || entry->name.empty()) continue;
    constexpr unsigned kInnerScopesLeftOut = 8;
    std::optional<unsigned> distance = query.distance(entry->name);
    if (!distance && !query.is_glob() && query.fits_without_inner_scopes(entry->name))
      distance = kInnerScopesLeftOut;
    if (!distance) continue;
    // `struct stat` means the tag before any typedef; a function's own type comes last.
    const bool is_wrong_kind = query.is_tagged() && entry->tag == DW_TAG_typedef;
    const bool is_other_version = library_version(entry->name) != library_version(query.text());
    const unsigned rank = (*distance * 8) + (is_wrong_kind ? 4 : 0) + (entry->is_local ? 2 : 0) +
                          (is_other_version ? 1 : 0);
    ranked.emplace(query.is_glob() ? 0 : rank, entry);
  }
  std::vector<FoundType> found;
  for (const auto& [distance, entry] : ranked) {
    if (distance != ranked.begin()->first) break;
    const Type* type = type_for(*entry);
    if (!query.is_glob() || type->as_record() != nullptr)
      found.push_back({entry->name, type, distance / 8});
  }
  keep_distinct(found);
  return found;
}

std::vector<FoundType> TypeFinder::by_name(const NameQuery& query, std::optional<size_t> unit) {
  if (query.is_glob()) {
    Entries all;
    for (const Catalog::Entry& entry : everything().entries()) all.push_back(&entry);
    return best_types(all, query);
  }
  if (unit) {
    std::vector<FoundType> near = best_types(with_leaf_in(query.leaf(), *unit), query);
    if (near.size() == 1 && near[0].distance == 0 && !near[0].type->is(Kind::kOpaque)) {
      return near;
    }
  }
  return best_types(with_leaf(query.leaf()), query);
}

const Type* TypeFinder::by_sketch(const TypeSketch& sketch, std::optional<size_t> unit) {
  const NameQuery query(sketch.name);
  for (const bool in_scope : {true, false}) {
    if (in_scope && !unit) continue;
    std::multimap<unsigned, const Type*> ranked;
    for (const Catalog::Entry* entry :
         in_scope ? with_leaf_in(query.leaf(), *unit) : with_leaf(query.leaf())) {
      if (sketch.kind == Kind::kEnum ? entry->tag != DW_TAG_enumeration_type
                                     : !is_record_tag(entry->tag))
        continue;
      Dwarf_Die die = units_.die_at(entry->die);
      if (sketch.size != 0 && number_of(die, DW_AT_byte_size) != sketch.size) continue;
      // Debuggers spell template arguments their own way, so the name may not match at all.
      constexpr unsigned kLeafOnly = 8;
      const unsigned distance =
          sketch.name.empty() ? 0 : query.distance(entry->name).value_or(kLeafOnly);
      if (distance == kLeafOnly && in_scope) continue;
      const Type* type = types_.read(die);
      if (has_fields(*type, sketch) || (distance == 0 && !sketch.name.empty() && sketch.is_die &&
                                        sketch.is_die(units_.offset_of(entry->die)))) {
        ranked.emplace(distance, type);
      }
    }
    if (ranked.empty()) continue;
    const auto [first, last] = ranked.equal_range(ranked.begin()->first);
    const auto is_like_first = [&, first = first](const auto& other) {
      return other.second->signature == first->second->signature;
    };
    if (first->first == 0 || std::all_of(first, last, is_like_first)) return first->second;
  }
  return nullptr;
}

const Type* TypeFinder::definition_of(const std::string& name) {
  // A template may have thousands of instances, and as many declarations that look for theirs.
  if (const std::string leaf(leaf_name(name)); !defined_leaves_.contains(leaf)) {
    for (const Catalog::Entry* entry : with_leaf(leaf)) {
      if (is_record_tag(entry->tag) || entry->tag == DW_TAG_enumeration_type)
        definitions_[canonical_name(entry->name)].push_back(entry);
    }
    defined_leaves_.insert(leaf);
  }
  const auto known = definitions_.find(canonical_name(name));
  if (known == definitions_.end()) return nullptr;
  Entries entries = known->second;
  if (!std::ranges::all_of(entries, &Catalog::Entry::is_local))
    std::erase_if(entries, std::mem_fn(&Catalog::Entry::is_local));
  std::vector<FoundType> found;
  for (const Catalog::Entry* entry : entries) found.push_back({entry->name, type_for(*entry)});
  if (found.size() > 1) keep_distinct(found);
  return found.size() == 1 ? found[0].type : nullptr;
}

std::vector<Dwarf_Die> TypeFinder::variables(const NameQuery& query, std::optional<size_t> unit) {
  // `count` means ::count if there is one, and ns::count only otherwise.
  const auto nearest = [&](const Entries& entries) {
    std::map<unsigned, std::vector<Dwarf_Die>> by_distance;
    for (const Catalog::Entry* entry : entries) {
      if (const auto distance =
              is_variable_entry(entry) ? query.distance(entry->name) : std::nullopt)
        by_distance[*distance].push_back(units_.die_at(entry->die));
    }
    return by_distance.empty() ? std::vector<Dwarf_Die>() : std::move(by_distance.begin()->second);
  };
  if (unit) {
    if (std::vector<Dwarf_Die> near = nearest(with_leaf_in(query.leaf(), *unit)); !near.empty())
      return near;
  }
  return nearest(outside_functions(query.leaf()).with_leaf(query.leaf()));
}

std::vector<Dwarf_Die> TypeFinder::all_variables() {
  std::vector<Dwarf_Die> found;
  for (const Catalog::Entry& entry : everything().entries()) {
    if (is_variable_entry(&entry) && !entry.is_local) found.push_back(units_.die_at(entry.die));
  }
  return found;
}

std::optional<TypeFinder::Nameless> TypeFinder::nameless_behind(const Catalog::Entry& entry) const {
  Dwarf_Die die = units_.die_at(entry.die);
  constexpr int kMostSteps = 4;
  bool is_indirect = false;
  for (int step = 0; step < kMostSteps; ++step) {
    const std::optional<Dwarf_Die> target = die_of(die, DW_AT_type);
    if (!target) break;
    die = past_signature(*target);
    const int tag = tag_of(die);
    if (is_record_tag(tag) && text_of(die, DW_AT_name).empty())
      return Nameless{&entry, die, is_indirect};
    const bool is_step = tag == DW_TAG_pointer_type || tag == DW_TAG_array_type;
    if (is_step ? std::exchange(is_indirect, true)
                : tag != DW_TAG_const_type && tag != DW_TAG_volatile_type)
      break;
  }
  return std::nullopt;
}

// A record goes by its first typedef, and by `*Handle` only if it has no plain one.
void TypeFinder::add_nameless(std::vector<Nameless> all, std::vector<FoundType>& found) {
  std::ranges::stable_partition(all, std::not_fn(&Nameless::is_indirect));
  absl::flat_hash_map<DieAddress, size_t> by_die;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, size_t> by_layout_and_line;
  for (auto& [entry, record, is_indirect] : all) {
    // A template's `pointer` names nothing.
    if (is_indirect && entry->name.find('<') != std::string::npos) continue;
    const Type* type = is_indirect ? types_.read(record) : type_for(*entry);
    if (type->as_record() == nullptr) continue;
    std::string name = is_indirect ? "*" + entry->name : entry->name;
    // The plain typedef may be in another unit.
    const std::pair identity(type->signature, number_of(record, DW_AT_decl_line).value_or(0));
    const auto twin = is_indirect ? by_layout_and_line.find(identity) : by_layout_and_line.end();
    const size_t index =
        by_die
            .try_emplace(address_of(record),
                         twin != by_layout_and_line.end() ? twin->second : found.size())
            .first->second;
    if (index < found.size()) {
      found[index].aliases.push_back(std::move(name));
      continue;
    }
    if (!is_indirect) by_layout_and_line.try_emplace(identity, index);
    found.push_back({std::move(name), type});
  }
}

std::vector<FoundType> TypeFinder::records(TypeSource::NameFilter is_wanted) {
  const std::vector<Catalog::Entry>& entries = everything().entries();
  std::vector<FoundType> found;
  reserve_large(found, entries.size());
  const std::vector<const Type*> built = is_wanted == nullptr
                                             ? types_.read_records_in_parallel(*options_.progress)
                                             : std::vector<const Type*>();
  std::vector<Nameless> behind_typedefs;
  Entries typedefs;
  for (size_t done = 0; const Catalog::Entry& entry : entries) {
    if (done++ % 1024 == 0) options_.progress->step("Laying out types", done, entries.size());
    if (entry.name.empty() || (is_wanted != nullptr && !is_wanted(entry.name))) continue;
    if (is_record_tag(entry.tag)) {
      const Type* ready = built.empty() ? nullptr : built[&entry - entries.data()];
      if (const Type* type = ready != nullptr ? ready : type_for(entry); type->record)
        found.push_back({.name = entry.name, .type = type, .is_local = entry.is_local});
    } else if (entry.tag == DW_TAG_typedef) {
      if (const auto nameless = nameless_behind(entry)) behind_typedefs.push_back(*nameless);
      // A template has many typedefs of its own, by which nobody names a record.
      if (!entry.name.contains('<')) typedefs.push_back(&entry);
    }
  }
  add_nameless(std::move(behind_typedefs), found);
  keep_distinct(found);
  if (is_wanted == nullptr) add_typedefs(typedefs, found);
  return found;
}

// By name, as the typedef's own unit may only declare the record.
void TypeFinder::add_typedefs(const Entries& typedefs, std::vector<FoundType>& found) {
  absl::flat_hash_map<std::string, std::set<std::string>> by_record;
  for (const Catalog::Entry* entry : typedefs) {
    Dwarf_Die record = past_signature(peeled(units_.die_at(entry->die)));
    if (!is_record_tag(tag_of(record)) || entry->is_local) continue;
    try {
      if (std::string name = types_.names().qualified(record); name != entry->name)
        by_record[std::move(name)].insert(entry->name);
    } catch (const Error&) {
      continue;  // Reading the record reports the damage.
    }
  }
  for (size_t i = 0; i < found.size() && !by_record.empty(); ++i) {
    if (const auto names = by_record.find(found[i].name); names != by_record.end())
      found[i].typedefs.assign_range(names->second);
  }
}

bool TypeFinder::has_wide_pointer_to(const std::string& name) {
  if (!behind_wide_pointers_) {
    behind_wide_pointers_.emplace();
    for (const Catalog::Entry& entry : everything().entries()) {
      for (const std::string_view prefix :
           {"&", "&mut ", "*const ", "*mut ", "alloc::boxed::Box<"}) {
        if (!entry.name.starts_with(prefix)) continue;
        const std::string_view rest = std::string_view(entry.name).substr(prefix.size());
        behind_wide_pointers_->insert(prefix.ends_with('<') ? rest.substr(0, rest.rfind(", "))
                                                            : rest);
      }
    }
  }
  return behind_wide_pointers_->contains(name);
}

std::vector<const Type*> TypeFinder::unions() {
  std::vector<const Type*> found;
  for (const Catalog::Entry& entry : everything().entries()) {
    if (entry.tag == DW_TAG_union_type && !entry.name.starts_with("std::"))
      found.push_back(type_for(entry));
  }
  return found;
}

std::vector<FoundType> TypeFinder::enums() {
  std::vector<FoundType> found;
  for (const Catalog::Entry& entry : everything().entries()) {
    if (entry.name.empty() || entry.is_local ||
        (entry.tag != DW_TAG_enumeration_type && entry.tag != DW_TAG_typedef))
      continue;
    Dwarf_Die die = units_.die_at(entry.die);
    Dwarf_Die named =
        entry.tag == DW_TAG_typedef ? past_signature(die_of(die, DW_AT_type).value_or(die)) : die;
    if (tag_of(named) == DW_TAG_enumeration_type &&
        (entry.tag != DW_TAG_typedef || !has(named, DW_AT_name)))
      found.push_back({entry.name, type_for(entry)});
  }
  return found;
}

std::vector<std::string> TypeFinder::names(bool of_variables) {
  std::vector<std::string> names;
  for (const Catalog::Entry& entry : everything().entries()) {
    if (!entry.name.empty() && is_variable_entry(&entry) == of_variables)
      names.push_back(entry.name);
  }
  return names;
}

}  // namespace padlens
