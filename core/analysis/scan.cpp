#include "analysis/scan.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fnmatch.h>

#include <filesystem>

#include "analysis/reorder.h"
#include "support/parallel.h"

namespace padlens {
namespace {

// The name under which a scan lists the record in a type; empty if it has none.
std::string record_name(const Type& type) {
  const Type* named_by = nullptr;
  const Type* level = &type;
  for (; level->kind == Kind::kAlias || level->kind == Kind::kArray; level = level->element) {
    if (level->is_typedef || level->kind == Kind::kArray)
      named_by = level->is_typedef ? level : nullptr;
  }
  if (!level->record) return "";
  return !level->is_anonymous ? level->name : named_by != nullptr ? named_by->name : "";
}

std::vector<ScannedMember> members_of(const Record& record, Bits start, size_t& budget) {
  std::vector<ScannedMember> members;
  members.reserve(record.members.size());
  for (const Member& member : record.members) {
    ScannedMember& scanned =
        members.emplace_back(ScannedMember{member.name,
                                           member.type->name,
                                           {start + member.offset, member.size},
                                           record_name(*member.type)});
    const Record* inner = member.type->innermost().record.get();
    if (inner != nullptr && scanned.record.empty() && budget > inner->members.size()) {
      budget -= inner->members.size() + 1;
      scanned.inner = members_of(*inner, scanned.range.offset, budget);
    }
  }
  return members;
}

ScannedType describe(const FoundType& found) {
  const Type& type = *found.type;
  const Record& record = *type.as_record();
  size_t budget = 100'000;
  return {.name = found.name,
          .kind = record.is_union()                 ? "union"
                  : record.key == RecordKey::kClass ? "class"
                                                    : "struct",
          .size = type.size,
          .align = type.align,
          .padding = type.padding_bits,
          .unknown = type.unknown_bits,
          .best_size = best_size(type),
          .members = members_of(record, {}, budget),
          .type = &type};
}

bool holds(const Type& type, const NameQuery& part, absl::flat_hash_set<const Type*>& seen) {
  const auto is_or_holds = [&](const Type& inner) {
    const bool is_it =
        (part.is_glob() || leaf_name(inner.name) == part.leaf()) && part.distance(inner.name);
    return is_it || (seen.insert(&inner).second && holds(inner, part, seen));
  };
  if (type.element != nullptr) return is_or_holds(*type.element);
  return type.record && std::ranges::any_of(type.record->members, [&](const Member& member) {
           return is_or_holds(*member.type);
         });
}

}  // namespace

bool ScannedType::is_system() const {
  const std::string& file = place.file;
  const bool is_installed =
      file.starts_with("/usr/include/") || file.starts_with("/usr/lib") ||
      file.starts_with("/usr/local/include/") ||
      (file.starts_with("/usr/") && file.find("-linux-gnu") != std::string::npos);
  return is_installed || file.ends_with("<built-in>") || name.starts_with("std::") ||
         name.starts_with("__gnu_cxx::") || name.ends_with("__va_list_tag");
}

std::vector<ScannedType> scan_records(const std::vector<FoundType>& records, Progress& progress) {
  std::vector<std::string> keys(records.size());
  std::vector<ScannedType> described(records.size());
  constexpr size_t kBatch = 256;
  parallel_for(round_up(records.size(), kBatch) / kBatch, worker_count(), "Reordering", progress,
               [&](unsigned /*worker*/, size_t batch) {
                 for (size_t i = batch * kBatch; i < std::min(records.size(), (batch + 1) * kBatch);
                      ++i) {
                   keys[i] = canonical_name(records[i].name);
                   described[i] = describe(records[i]);
                 }
               });
  std::vector<ScannedType> types;
  types.reserve(records.size());
  absl::flat_hash_map<std::string_view, std::vector<size_t>> by_name(records.size());
  for (size_t i = 0; i < records.size(); ++i) {
    std::vector<size_t>& namesakes = by_name[keys[i]];
    const auto is_same = [&](size_t other) {
      return types[other].type->signature == records[i].type->signature;
    };
    if (std::ranges::any_of(namesakes, is_same)) continue;
    namesakes.push_back(types.size());
    // Not in the threads, as it reads the debug info.
    types.emplace_back(std::move(described[i])).place = place_of(*records[i].type);
  }
  for (auto& [name, namesakes] : by_name) {
    // Types in a function or an anonymous namespace are free to share a name.
    std::erase_if(namesakes, [&](size_t index) {
      return types[index].type->as_record()->is_local ||
             types[index].name.find("(anonymous") != std::string::npos ||
             types[index].name.find("lambda") != std::string::npos;
    });
    for (const size_t index : namesakes) types[index].has_namesake = namesakes.size() > 1;
  }
  std::vector<ScannedType*> order;
  order.reserve(types.size());
  for (ScannedType& type : types) order.push_back(&type);
  std::ranges::stable_sort(order, [](const ScannedType* a, const ScannedType* b) {
    return std::forward_as_tuple(b->saving(), b->padding, a->name, a->place.file, a->size) <
           std::forward_as_tuple(a->saving(), a->padding, b->name, b->place.file, b->size);
  });
  described.clear();
  for (ScannedType* type : order) described.push_back(std::move(*type));
  return described;
}

bool holds(const Type& type, const NameQuery& part) {
  absl::flat_hash_set<const Type*> seen;
  return holds(type.bare(), part, seen);
}

bool matches_source(const std::string& file, const std::string& pattern) {
  if (pattern.find_first_not_of("./") == std::string::npos)
    return !file.starts_with('/') ||
           file.starts_with((std::filesystem::absolute(pattern) / "").lexically_normal().string());
  const std::string tail = pattern.starts_with("./") ? pattern.substr(2) : pattern;
  return fnmatch(("*" + tail + "*").c_str(), file.c_str(), 0) == 0;
}

}  // namespace padlens
