#include "verbs/scan/insides.h"

#include <map>
#include <set>

#include "support/text.h"
#include "target/system_code.h"
#include "value/stdlib/names.h"
#include "verbs/scan/scan.h"

namespace padlens {
namespace {

std::string_view kind_of(const Type& declared) {
  const Type& type = declared.innermost();
  if (type.target->is_reversed && !type.record)
    return type.kind == Kind::kFloat ? "swapped float"
           : type.is_signed          ? "swapped signed"
                                     : "swapped unsigned";
  switch (type.kind) {
    case Kind::kCharacter:

    case Kind::kInteger:
      return type.is_signed ? "signed" : "unsigned";
    case Kind::kBool:
      return "bool";
    case Kind::kFloat:
      return type.float_format == FloatFormat::kX87       ? "x87 float"
             : type.float_format == FloatFormat::kBrain   ? "bfloat"
             : type.float_format == FloatFormat::kDecimal ? "decimal float"
                                                          : "float";
    case Kind::kEnum:
      return "enum";
    case Kind::kPointer:
    case Kind::kReference:
      return "pointer";
    case Kind::kMemberPointer:
      return "member pointer";
    case Kind::kComplex:
      return "complex";
    case Kind::kRecord:
      // Rust spells a pointer that may be null as an Option, and an atomic as a struct.
      return is_builtin_rust_type(type) ? "" : "record";
    default:
      return "";
  }
}

std::vector<ScannedMember> members_of(const Record& record, Bits start, size_t& budget) {
  std::vector<ScannedMember> members;
  members.reserve(record.members.size());
  for (const Member& member : record.members) {
    ScannedMember& scanned = members.emplace_back(
        ScannedMember{.name = member.name,
                      .type = member.type->name,
                      .range = member.range().moved_by(start),
                      .record = member.role == Role::kVariant ? "" : record_name(*member.type),
                      .kind = kind_of(*member.type)});
    if (member.type->is(Kind::kArray)) scanned.stride = member.type->bare().element->size;
    const Record* inner = member.type->innermost().record.get();
    if (inner != nullptr && scanned.record.empty() && budget > inner->members.size()) {
      budget -= inner->members.size() + 1;
      scanned.inner = members_of(*inner, scanned.range.offset, budget);
    }
  }
  return members;
}

// The base that shares the class's vtable, and so has the first slots of it. Null if there is none.
const Record* primary_base_of(const Record& record) {
  for (const Member& member : record.members) {
    const Record* base =
        member.is_base() && member.offset.is_zero() ? member.type->as_record() : nullptr;
    if (base != nullptr && base->is_dynamic) return base;
  }
  return nullptr;
}

bool inherits_virtual_destructor(const Record& record) {
  return std::ranges::any_of(record.bases, [](const DirectBase& base) {
    const Record* inner = base.type->as_record();
    return inner == nullptr ||
           (inner->is_dynamic && inner->details &&
            (std::ranges::contains(inner->details->virtual_functions(),
                                   VirtualFunction::kDestructor, &VirtualFunction::signature) ||
             inherits_virtual_destructor(*inner)));
  });
}

// A function that overrides one of the primary base's changes nothing in the layout.
std::vector<VirtualFunction> own_slots_of(const Record& record) {
  std::vector<VirtualFunction> functions = record.details->virtual_functions();
  const bool has_destructor = std::erase_if(functions, [](const VirtualFunction& own) {
                                return own.signature == VirtualFunction::kDestructor;
                              }) != 0;
  std::set<uint64_t> taken;
  for (const Record* base = primary_base_of(record); base != nullptr && base->details;
       base = primary_base_of(*base)) {
    for (const VirtualFunction& inherited : base->details->virtual_functions()) {
      if (inherited.signature != VirtualFunction::kDestructor) taken.insert(inherited.slot);
    }
  }
  std::erase_if(functions, [&](const VirtualFunction& own) { return taken.contains(own.slot); });
  if (has_destructor && !inherits_virtual_destructor(record)) {
    for (const VirtualFunction& own : functions) taken.insert(own.slot);
    uint64_t slot = 0;
    while (taken.contains(slot)) ++slot;
    functions.push_back({std::string(VirtualFunction::kDestructor), slot});
  }
  std::ranges::stable_sort(functions, {}, &VirtualFunction::slot);
  return functions;
}

// Null if the type is no enum, nor an array of them. It has no name if that is empty.
std::pair<const Type*, std::string> enum_in(const Type& type) {
  std::string typedef_name;
  const Type* level = &type;
  for (; level->element != nullptr; level = level->element) {
    if (level->is_typedef) typedef_name = level->name;
  }
  if (level->kind != Kind::kEnum) return {};
  return {level, level->is_anonymous ? typedef_name : level->name};
}

}  // namespace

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

std::string_view kind_named(std::string_view word) {
  constexpr std::array<std::string_view, 15> kKinds = {
      "swapped float", "swapped signed", "swapped unsigned", "x87 float", "bfloat",
      "decimal float", "signed",         "unsigned",         "bool",      "float",
      "enum",          "pointer",        "member pointer",   "complex",   "record"};
  const auto found = std::ranges::find(kKinds, word);
  return found != kKinds.end() ? *found : "";
}

std::string_view kind_by_spelling(std::string_view type) {
  if (type.contains('<') || type.contains("::*")) return "";
  if (type.contains('*') || type.ends_with('&')) return "pointer";
  type = trimmed(type.substr(0, type.find('[')));
  for (const std::string_view qualifier : {"const ", "volatile ", "std::"})
    type.remove_prefix(type.starts_with(qualifier) ? qualifier.size() : 0);
  if (is_one_of(type, "float", "double")) return "float";
  if (is_one_of(type, "bool", "_Bool")) return "bool";

  if (is_one_of(type, "signed char", "short", "int", "long", "long long", "int8_t", "int16_t",
                "int32_t", "int64_t", "ssize_t"))
    return "signed";
  return type.starts_with("unsigned ") ||
                 is_one_of(type, "uint8_t", "uint16_t", "uint32_t", "uint64_t", "size_t")
             ? "unsigned"
             : "";
}

std::shared_ptr<const ScannedInsides> ScannedType::insides() const {
  if (type == nullptr) return saved_insides;
  const Record& record = *type->as_record();
  // Records with no name can nest so that their members multiply. No real one comes near this many.
  size_t budget = 100'000;
  return std::make_shared<ScannedInsides>(
      members_of(record, {}, budget),
      record.is_dynamic && record.details ? std::optional(own_slots_of(record)) : std::nullopt);
}

std::string ScannedType::function() const {
  if (type == nullptr) return saved_function;
  const Record& record = *type->as_record();
  return record.details && is_local ? record.details->function() : "";
}

std::string ScannedType::unit() const {
  return type != nullptr && type->as_record()->details ? type->as_record()->details->unit() : "";
}

std::vector<ScannedEnum> list_enums(const std::vector<FoundType>& named,
                                    std::span<const ScannedType> types) {
  std::map<std::pair<std::string, decltype(ScannedEnum::values)>, ScannedEnum> distinct;
  absl::flat_hash_map<const Type*, ScannedEnum*> listed;
  const auto add = [&](const Type& type, const std::string& name) {
    if (const auto known = listed.find(&type); known != listed.end()) return known->second;
    ScannedEnum scanned{.name = name, .size = type.size, .place = place_of(type)};
    const bool is_wanted = !(is_library_name(name) && is_system_path(scanned.place.file)) &&
                           !name.starts_with("core::") && !type.enumerators.empty();
    if (!is_wanted) return listed[&type] = nullptr;
    for (const Enumerator& item : type.enumerators)
      scanned.values.emplace_back(item.name, item.value);
    return listed[&type] = &distinct.try_emplace({name, scanned.values}, scanned).first->second;
  };
  for (const FoundType& found : named) {
    if (found.type->is(Kind::kEnum) && !is_system_path(place_of(found.type->bare()).file))
      add(found.type->bare(), found.name);
  }
  for (const ScannedType& holder : types) {
    walk_parts({holder.type}, [&](Trail trail) {
      const Type& inner = *trail.back().type;
      const auto [type, name] = enum_in(inner);
      if (ScannedEnum* scanned =
              type != nullptr && !holder.is_library
                  ? add(*type, name.empty() ? holder.name + "." + path_of(trail) : name)
                  : nullptr)
        scanned->holders.push_back(holder.name);
      const bool is_nameless =
          inner.innermost().is_anonymous && inner.innermost().record && trail.size() < 8;
      return trail.size() == 1 || (is_nameless && record_name(inner).empty())
                 ? Selection{.element_count = 1}
                 : Selection::none();
    });
  }
  std::vector<ScannedEnum> enums;
  for (auto& [key, scanned] : distinct) {
    std::ranges::sort(scanned.holders);
    scanned.holders.erase(std::ranges::unique(scanned.holders).begin(), scanned.holders.end());
    enums.push_back(std::move(scanned));
  }
  return enums;
}

}  // namespace padlens
