#include "verbs/scan/records.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fnmatch.h>

#include "abi/smallest_order.h"
#include "support/files.h"
#include "support/huge_pages.h"
#include "support/namesakes.h"
#include "support/parallel.h"
#include "target/system_code.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

ScannedType describe(FoundType found, const ScannedType* previous) {
  const Type& type = *found.type;

  std::ranges::sort(found.aliases);
  found.aliases.erase(std::ranges::unique(found.aliases).begin(), found.aliases.end());
  SourceLine place = place_of(type);
  const bool is_in_system_file =
      (previous == nullptr || previous->is_system || previous->place.file != place.file) &&
      is_system_path(place.file);
  const bool is_library =
      (is_library_name(found.name) && is_in_system_file) || is_builtin_rust_type(type);
  // The compiler declares the record behind va_list by itself, in no file.
  const bool is_system = is_in_system_file || is_library_name(found.name) ||
                         is_builtin_rust_type(type) ||
                         (found.name.ends_with("__va_list_tag") && type.as_record()->details);
  return {.name = std::move(found.name),
          .canonical = std::move(found.canonical),
          .aliases = std::move(found.aliases),
          .typedefs = std::move(found.typedefs),
          .kind = std::string(type.as_record()->keyword()),
          .size = type.size,
          .align = type.align,
          .padding = type.padding_bits,
          .unknown = type.unknown_bits,
          .place = std::move(place),
          .large_variant = large_variant_of(type),
          .is_local = found.is_local,
          .is_system = is_system,
          .is_library = is_library,
          .module = found.module,
          .type = &type};
}

// Types in a function or an anonymous namespace are free to share a name.
bool may_share_name(const FoundType& found) {
  return found.is_local || !found.type->as_record()->is_c_family() ||
         found.name.find("(anonymous") != std::string::npos ||
         found.name.find("lambda") != std::string::npos;
}

}  // namespace

std::vector<ScannedType> list_records(std::vector<FoundType> records) {
  std::vector<bool> is_copy(records.size());
  std::vector<bool> has_namesake(records.size());
  for (const Namesakes& namesakes : group_namesakes(records, &FoundType::canonical)) {
    // Box<std::string> for each of a library's two ABIs is two types, though diff pairs them.
    absl::flat_hash_set<std::pair<std::string, uint64_t>> layouts;
    absl::flat_hash_map<std::string, size_t> first_of_version;
    for (const size_t index : namesakes) {
      const std::string versions = library_versions(records[index].name);
      is_copy[index] = !layouts.emplace(versions, records[index].type->signature).second;
      if (is_copy[index] || may_share_name(records[index])) continue;
      if (const auto [first, is_new] = first_of_version.try_emplace(versions, index); !is_new)
        has_namesake[index] = has_namesake[first->second] = true;
    }
  }
  std::vector<ScannedType> types;
  reserve_large(types, records.size());
  for (size_t index = 0; index < records.size(); ++index) {
    if (is_copy[index]) continue;
    types.push_back(describe(std::move(records[index]), types.empty() ? nullptr : &types.back()));
    types.back().has_namesake = has_namesake[index];
  }
  return types;
}

void rank_by_saving(std::vector<ScannedType>& types, const CommonPrefixes& prefixes,
                    Progress& progress) {
  // The keys stand in a row of their own, as the sort would miss the cache for each type.
  struct Rank {
    uint64_t saving;
    Bits padding;
    uint64_t name_start;  // Its first eight bytes, in the order of the text.
    ScannedType* type;
  };
  std::vector<Rank> ranks(types.size());
  parallel_for_each(types.size(), "Reordering", progress, [&](size_t index) {
    ScannedType& type = types[index];
    type.best_size = best_size(*type.type, prefixes.of(*type.type));
    std::array<uint8_t, sizeof(uint64_t)> start{};
    std::copy_n(type.name.begin(), std::min(type.name.size(), start.size()), start.begin());
    ranks[index] = {type.saving(), type.padding,
                    static_cast<uint64_t>(read_unsigned(start, ByteOrder::kBig)), &type};
  });
  std::ranges::stable_sort(ranks, [](const Rank& a, const Rank& b) {
    return std::tie(b.saving, b.padding, a.name_start, a.type->name, a.type->place.file,
                    a.type->size) < std::tie(a.saving, a.padding, b.name_start, b.type->name,
                                             b.type->place.file, b.type->size);
  });
  // In place, one cycle at a time: a second list would cost more in page faults than all the moves.
  for (size_t first = 0; first < types.size(); ++first) {
    if (ranks[first].type == &types[first]) continue;
    ScannedType held = std::move(types[first]);
    for (ScannedType* place = &types[first];;) {
      ScannedType* source = std::exchange(ranks[place - types.data()].type, place);
      *place = std::move(source == &types[first] ? held : *source);
      if (source == &types[first]) break;
      place = source;
    }
  }
}

bool matches_source(const std::string& file, const std::string& pattern) {
  // With -fdebug-prefix-map, a project's own files are the relative ones.
  if (pattern.find_first_not_of("./") == std::string::npos && !file.starts_with('/')) return true;
  return fnmatch(("*" + source_pattern(pattern) + "*").c_str(), file.c_str(), 0) == 0;
}

bool matches_name(const ScannedType& type, const std::vector<NameQuery>& queries) {
  return std::ranges::any_of(queries, [&](const NameQuery& query) {
    const auto fits = [&](const std::string& name) { return query.fits(name); };
    return fits(type.name) || std::ranges::any_of(type.aliases, fits) ||
           (!query.is_glob() && std::ranges::any_of(type.typedefs, fits));
  });
}

}  // namespace padlens
