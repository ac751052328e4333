#include "sb_types.h"

#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>

#include <set>

#include "abi/settle.h"
#include "abi/targets.h"
#include "sources/languages.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/process.h"
#include "target/system_code.h"

namespace padlens {
namespace {

using lldb::SBType;

Kind kind_of(SBType& canonical) {
  switch (canonical.GetTypeClass()) {
    case lldb::eTypeClassArray:
    case lldb::eTypeClassVector:
      return Kind::kArray;
    case lldb::eTypeClassStruct:
    case lldb::eTypeClassClass:
    case lldb::eTypeClassUnion:
      return Kind::kRecord;
    case lldb::eTypeClassEnumeration:
      return Kind::kEnum;
    case lldb::eTypeClassPointer:
    case lldb::eTypeClassBlockPointer:
    case lldb::eTypeClassObjCObjectPointer:
      return Kind::kPointer;
    case lldb::eTypeClassReference:
      return Kind::kReference;
    case lldb::eTypeClassMemberPointer:
      return Kind::kMemberPointer;
    case lldb::eTypeClassComplexFloat:
    case lldb::eTypeClassComplexInteger:
      return Kind::kComplex;
    case lldb::eTypeClassBuiltin:
      break;
    default:
      return Kind::kOpaque;
  }
  switch (canonical.GetBasicType()) {
    case lldb::eBasicTypeVoid:
      return Kind::kOpaque;
    case lldb::eBasicTypeBool:
      return Kind::kBool;
    case lldb::eBasicTypeNullPtr:
      return Kind::kPointer;
    default:
      break;
  }
  const std::string name = text_of(canonical.GetUnqualifiedType().GetName());
  if (name.starts_with("char") || name == "wchar_t") return Kind::kCharacter;
  return (canonical.GetTypeFlags() & lldb::eTypeIsFloat) != 0 ? Kind::kFloat : Kind::kInteger;
}

bool is_signed(SBType type) {
  if (type.GetTypeClass() == lldb::eTypeClassEnumeration) type = type.GetEnumerationIntegerType();
  return (type.GetTypeFlags() & lldb::eTypeIsSigned) != 0;
}

bool is_nameless(const std::string& name) {
  return name.empty() || (name.ends_with(')') && (name.find("(unnamed") != std::string::npos ||
                                                  name.find("(anonymous") != std::string::npos));
}

SBType element_of(SBType& array) {
  return array.IsVectorType() ? array.GetVectorElementType() : array.GetArrayElementType();
}

SBType part_of_complex(SBType& complex) {
  const uint64_t half = complex.GetByteSize() / 2;
  if (complex.GetTypeClass() == lldb::eTypeClassComplexInteger) {
    return complex.GetBasicType(half == 8   ? lldb::eBasicTypeLongLong
                                : half == 4 ? lldb::eBasicTypeInt
                                            : lldb::eBasicTypeShort);
  }
  return complex.GetBasicType(half == 4   ? lldb::eBasicTypeFloat
                              : half == 8 ? lldb::eBasicTypeDouble
                                          : lldb::eBasicTypeLongDouble);
}

TypeSketch sketch_to_depth(SBType type, const std::optional<lldb::SBModule>& module,
                           unsigned pointers_left) {
  SBType canonical = type.GetCanonicalType().GetUnqualifiedType();
  TypeSketch sketch{.kind = kind_of(canonical), .name = text_of(canonical.GetName())};
  if (module || (sketch.kind != Kind::kRecord && sketch.kind != Kind::kArray)) {
    sketch.size = canonical.GetByteSize();
    sketch.is_signed = is_signed(canonical);
  }
  if (SBType named = type.GetUnqualifiedType(); named.IsTypedefType())
    sketch.alias = text_of(named.GetName());
  if (sketch.kind == Kind::kReference) sketch.kind = Kind::kPointer;
  const auto set_inner = [&](const SBType& inner, unsigned left) {
    sketch.inner = std::make_shared<TypeSketch>(sketch_to_depth(inner, module, left));
  };
  if (sketch.kind == Kind::kPointer && pointers_left > 0)
    set_inner(type.GetPointeeType(), pointers_left - 1);
  if (sketch.kind == Kind::kComplex) set_inner(part_of_complex(canonical), 0);
  if (sketch.kind == Kind::kArray) {
    set_inner(type.IsArrayType() ? element_of(type) : element_of(canonical), 0);
    sketch.count = sketch.size / std::max<uint64_t>(sketch.inner->size, 1);
  }
  if (sketch.kind != Kind::kRecord && sketch.kind != Kind::kEnum) return sketch;
  if (is_nameless(sketch.name) || (sketch.name == sketch.alias && canonical.IsAnonymousType()))
    sketch.name.clear();
  if (!module) return sketch;
  if (!canonical.IsTypeComplete()) sketch.size = 0;
  // Each look-up costs LLDB as much as all fields before it, and a few tell types apart.
  constexpr uint32_t kEnoughFields = 32;
  for (uint32_t i = 0; i < std::min(canonical.GetNumberOfFields(), kEnoughFields); ++i) {
    lldb::SBTypeMember field = canonical.GetFieldAtIndex(i);
    if (std::string name = text_of(field.GetName()); !name.empty())
      sketch.fields.push_back({std::move(name), Bits(field.GetOffsetInBits())});
  }
  sketch.is_die = [owner = *module, canonical](uint64_t offset) mutable {
    return owner.GetTypeByID(offset).GetCanonicalType() == canonical;
  };
  return sketch;
}

// LLDB takes each PE file for MSVC's. MinGW's have C++ names of the Itanium kind, or call __main.
bool is_from_mingw(lldb::SBModule module) {
  for (size_t i = 0; i < module.GetNumSymbols(); ++i) {
    const lldb::SBSymbol symbol = module.GetSymbolAtIndex(i);
    if (text_of(symbol.GetMangledName()).starts_with("_Z") ||
        is_one_of(text_of(symbol.GetName()), "__main", "___main", "__mingw_app_type"))
      return true;
  }
  return false;
}

bool is_msvc_to_lldb(lldb::SBTarget& target) {
  return text_of(target.GetTriple()).contains("msvc");
}

const Target& target_of(lldb::SBTarget& target) {
  std::string triple = text_of(target.GetTriple());
  if (is_msvc_to_lldb(target) && is_from_mingw(target.GetModuleAtIndex(0)))
    triple.replace(triple.find("msvc"), std::string::npos, "gnu");
  return target_of_file(
      triple, target.GetAddressByteSize(),
      target.GetByteOrder() == lldb::eByteOrderBig ? ByteOrder::kBig : ByteOrder::kLittle);
}

}  // namespace

TypeSketch sketch_of(const SBType& type, const std::optional<lldb::SBModule>& module) {
  return sketch_to_depth(type, module, 1);
}

SbTypes::SbTypes(lldb::SBTarget target)
    : debugged_(target), target_(target_of(target)), declarations_(target) {}

const Type* SbTypes::convert(SBType type) {
  const std::string name = text_of(type.GetName());
  for (auto [known, end] = known_.equal_range(name); known != end; ++known) {
    if (known->second.first == type) return known->second.second;
  }
  const absl::Cleanup leave = [&] { --depth_; };
  if (++depth_ > limits::kTypeNesting)
    fail("{} is nested more than {} levels deep, which is the limit.", name, limits::kTypeNesting);
  const Type* converted = build(type, without_keywords(name));
  known_.emplace(name, std::pair(type, converted));
  return converted;
}

const Type* SbTypes::build(SBType type, const std::string& name) {
  SBType plain = type.GetUnqualifiedType();
  if (type.IsTypedefType() || text_of(plain.GetName()) != text_of(type.GetName())) {
    const bool is_typedef = text_of(plain.GetName()) == text_of(type.GetName());
    Type alias = draft_alias(name, *convert(is_typedef ? type.GetTypedefedType() : plain));
    alias.is_typedef = is_typedef;
    alias.is_volatile =
        !is_typedef &&
        (name.ends_with("volatile") ||
         (!plain.IsPointerType() && name.substr(0, name.find('<')).contains("volatile ")));
    if (is_typedef) alias.declared_at = [this, type] { return declarations_.place_of(type); };
    return arena_.add(std::move(alias));
  }
  SBType canonical = type.GetCanonicalType();
  Type draft{.kind = kind_of(canonical), .name = name, .target = &target_};
  const size_t declarator =
      name.find_first_of(")[", name.ends_with('>') ? name.size() : name.rfind('>') + 1);
  if ((draft.kind == Kind::kPointer || draft.kind == Kind::kMemberPointer) &&
      declarator != std::string::npos) {
    draft.spelled_before = name.substr(0, declarator);
    draft.spelled_after = name.substr(declarator);
  }
  switch (draft.kind) {
    case Kind::kRecord:
      return build_record(canonical, std::move(draft));
    case Kind::kArray:
      return build_array(type.IsArrayType() ? type : canonical, name);
    case Kind::kOpaque:
      draft.is_function = canonical.IsFunctionType();
      draft.why_opaque = name + " has no layout that LLDB's API gives";
      return arena_.add(std::move(draft));
    default:
      return build_scalar(canonical, std::move(draft));
  }
}

const Type* SbTypes::build_scalar(SBType type, Type draft) {
  draft.size = type.GetByteSize();
  draft.is_signed = is_signed(type);
  draft.is_function = draft.kind == Kind::kMemberPointer && draft.size > target_.pointer_size;
  if (draft.kind == Kind::kFloat)
    draft.float_format = float_format_of(draft.name, draft.size, target_);
  if (draft.is_pointer()) {
    draft.pointee = [this, type]() mutable {
      return convert(type.IsReferenceType() ? type.GetDereferencedType() : type.GetPointeeType());
    };
  }
  if (draft.kind == Kind::kComplex) {
    draft.element = convert(part_of_complex(type));
    draft.count = 2;
    if (draft.element->size * 2 != draft.size)
      return arena_.opaque(draft.name, "LLDB's API does not give its parts", target_, draft.size);
  }
  if (draft.kind == Kind::kEnum) {
    draft.is_anonymous = is_nameless(draft.name);
    if (draft.is_anonymous) draft.name = "(anonymous enum)";
    draft.is_scoped = type.IsScopedEnumerationType();
    draft.underlying = convert(type.GetEnumerationIntegerType());
  }
  lldb::SBTypeEnumMemberList enumerators = type.GetEnumMembers();
  for (uint32_t i = 0; i < enumerators.GetSize(); ++i) {
    lldb::SBTypeEnumMember item = enumerators.GetTypeEnumMemberAtIndex(i);
    draft.enumerators.push_back(
        {text_of(item.GetName()), draft.is_signed ? static_cast<uint64_t>(item.GetValueAsSigned())
                                                  : item.GetValueAsUnsigned()});
  }
  set_natural_alignment(draft);
  return arena_.add(std::move(draft));
}

const Type* SbTypes::build_array(SBType type, const std::string& name) {
  const Type& element = *convert(element_of(type));
  // The API's sizes for arrays with no bound are wrong, but their names are right.
  const bool has_bound = name.find("[]") == std::string::npos && element.size != 0;
  Type array = draft_array(
      element, has_bound ? std::optional(type.GetByteSize() / element.size) : std::nullopt);
  array.is_vector = type.IsVectorType();
  set_natural_alignment(array);
  return arena_.add(std::move(array));
}

// The API's list of virtual bases cannot tell a direct base from an indirect one of the same type.
void SbTypes::add_bases(SBType& type, const Definition& definition, Record& record) {
  record.bases = definition.bases();
  record.bases.resize(type.GetNumberOfDirectBaseClasses());
  for (uint32_t i = 0; DirectBase& base : record.bases) {
    lldb::SBTypeMember listed = type.GetDirectBaseClassAtIndex(i++);
    base.type = &convert(listed.GetType())->bare();
    if (!base.is_virtual)
      record.members.push_back(
          base_member(*base.type, Role::kBase, Bits(listed.GetOffsetInBits())));
  }
}

const Type* SbTypes::build_record(SBType type, Type draft) {
  if (!type.IsTypeComplete()) {
    return arena_.opaque(
        draft.name, draft.name + " is incomplete in the debug info; build with -fstandalone-debug",
        target_);
  }
  const lldb::TypeClass key = type.GetTypeClass();
  draft.size = type.GetByteSize();
  const Definition definition(type);
  draft.is_anonymous = is_nameless(draft.name) || !definition.has_tag();
  if (draft.is_anonymous)
    draft.name = key == lldb::eTypeClassUnion ? "(anonymous union)" : "(anonymous struct)";
  draft.record = std::make_shared<Record>();
  Record& record = *draft.record;
  record.key = key == lldb::eTypeClassUnion   ? RecordKey::kUnion
               : key == lldb::eTypeClassClass ? RecordKey::kClass
                                              : RecordKey::kStruct;
  record.is_dynamic = type.IsPolymorphicClass();
  draft.declared_at = [this, type] { return declarations_.place_of(type); };
  record.template_argument = [this, type](unsigned index) mutable -> const Type* {
    for (uint32_t i = 0; i < type.GetNumberOfTemplateArguments(); ++i) {
      if (type.GetTemplateArgumentKind(i) == lldb::eTemplateArgumentKindType && index-- == 0)
        return convert(type.GetTemplateArgumentType(i));
    }
    return nullptr;
  };
  add_bases(type, definition, record);
  for (uint32_t i = 0; i < type.GetNumberOfMemberFunctions(); ++i) {
    const lldb::MemberFunctionKind kind = type.GetMemberFunctionAtIndex(i).GetKind();
    record.has_special_members |=
        kind == lldb::eMemberFunctionKindConstructor || kind == lldb::eMemberFunctionKindDestructor;
  }
  for (uint32_t i = 0; i < type.GetNumberOfFields(); ++i) {
    lldb::SBTypeMember field = type.GetFieldAtIndex(i);
    Member member{.name = text_of(field.GetName()), .offset = Bits(field.GetOffsetInBits())};
    // LLDB invents unnamed bit-fields to fill gaps.
    if (field.IsBitfield() && member.name.empty()) continue;
    member.type = convert(field.GetType());
    // LLDB 19 loses the bound of an array in one of gcc's unions.
    if (member.type->bare().is_flexible && record.is_union()) {
      member.type = arena_.opaque(member.type->name,
                                  "LLDB's API loses the length of an array in a union", target_);
    }
    member.role = field.IsBitfield() ? Role::kBitField : Role::kField;
    member.size = field.IsBitfield()
                      ? std::min(Bits(field.GetBitfieldSizeInBits()), member.type->bits())
                      : member.type->bits();
    record.members.push_back(std::move(member));
  }
  record.language = language_of(type, draft);
  definition.set_access_of_fields(record);
  return settle(std::move(draft));
}

// The API tells the language of each unit, but not which unit a type is from. In a module with
// both, a record counts as C++ if it has anything that C has not.
Language SbTypes::language_of(SBType& type, const Type& draft) {
  lldb::SBModule module =
      type.GetModule().IsValid() ? type.GetModule() : debugged_.GetModuleAtIndex(0);
  const auto [known, is_new] =
      module_languages_.try_emplace(text_of(module.GetFileSpec().GetFilename()));
  if (is_new) {
    std::set<Language> languages;
    for (uint32_t i = 0; i < module.GetNumCompileUnits(); ++i) {
      // LLDB numbers these languages as DWARF does.
      const Language language = language_of_code(module.GetCompileUnitAtIndex(i).GetLanguage());
      if (language != Language::kOther) languages.insert(language);
    }
    if (languages.size() == 1) known->second = *languages.begin();
  }
  const Record& record = *draft.record;
  const auto is_cxx = [](const Member& member) {
    return member.type->innermost().record && member.type->innermost().record->is_cxx();
  };
  const bool needs_cxx = record.is_dynamic || record.key == RecordKey::kClass ||
                         !record.bases.empty() || type.GetNumberOfMemberFunctions() > 0 ||
                         draft.name.find_first_of(":<") != std::string::npos ||
                         (record.members.empty() && draft.size == 1) ||
                         std::ranges::any_of(record.members, is_cxx);
  return known->second == Language::kC || known->second == Language::kCxx ? *known->second
         : needs_cxx                                                      ? Language::kCxx
                                                                          : Language::kC;
}

// Before version 16, LLDB passes an incomplete class off as an empty one. A gap behind it, and no
// definition to be found, give it away.
const Type* SbTypes::settle(Type draft) {
  static const bool kHidesIncomplete =
      dlsym(RTLD_DEFAULT, "_ZN4lldb10SBDebugger18InterruptRequestedEv") == nullptr;
  std::vector<Member>& members = draft.record->members;
  for (size_t i = 0; kHidesIncomplete && i < members.size(); ++i) {
    const Record* inner = members[i].type->innermost().record.get();
    if (inner == nullptr || !inner->members.empty()) continue;
    const bool is_last = i + 1 == members.size() || draft.record->is_union();
    const Bits next = is_last ? draft.bits() : members[i + 1].offset;
    uint32_t align = is_last ? 1 : members[i + 1].type->align;
    for (const Member& other : members)
      align = is_last ? std::max(align, other.type->align) : align;
    if (draft.record->bases.empty() || !is_last || !draft.record->is_dynamic) {
      if (members[i].range().end().aligned_to(align) >= next ||
          debugged_.FindFirstType(members[i].type->innermost().name.c_str()).IsValid())
        continue;
      members[i].type = arena_.opaque(
          members[i].type->name,
          members[i].type->name + " is incomplete in the debug info; build with -fstandalone-debug",
          target_);
      members[i].size = Bits();
    }
  }
  return settle_recorded(std::move(draft), arena_, {.records_alignment = false});
}

// The crash is inside LLDB's parser, and its API cannot tell beforehand which types lead there.
void SbTypes::run_guarded(const std::function<void()>& look_up, const std::string& subject) {
  if (debugged_.IsValid() && is_msvc_to_lldb(debugged_) && would_crash(look_up))
    fail(
        "this LLDB would crash on {}, as 14 and 19 do on a member pointer under MSVC's ABI. Use "
        "LLDB 22.",
        subject);
  look_up();
}

std::vector<FoundType> SbTypes::records(NameFilter is_wanted) {
  constexpr uint32_t kClasses = lldb::eTypeClassStruct | lldb::eTypeClassClass |
                                lldb::eTypeClassUnion | lldb::eTypeClassTypedef;
  std::vector<FoundType> found;
  const auto list_module = [&](lldb::SBModule module) {
    lldb::SBTypeList all = module.GetTypes(kClasses);
    for (uint32_t i = 0; i < all.GetSize(); ++i) {
      SBType type = all.GetTypeAtIndex(i);
      const std::string name = without_keywords(text_of(type.GetName()));
      // LLDB calls a record that has no name by its typedef's.
      if (type.IsTypedefType() ? text_of(type.GetTypedefedType().GetName()) != name &&
                                     !is_nameless(text_of(type.GetTypedefedType().GetName()))
                               : is_nameless(name) || !Definition(type).has_tag())
        continue;
      if (is_wanted != nullptr && !is_wanted(name)) continue;
      if (const Type* converted = convert(type);
          converted->as_record() != nullptr &&
          converted->is_typedef == converted->bare().is_anonymous)
        found.push_back({.name = name, .type = converted, .canonical = canonical_name(name)});
    }
  };
  run_guarded(
      [&] {
        for (uint32_t i = 0; i < debugged_.GetNumModules(); ++i) {
          const lldb::SBModule module = debugged_.GetModuleAtIndex(i);
          if (i == 0 || !is_system_path(text_of(module.GetFileSpec().GetDirectory()) + "/"))
            list_module(module);
        }
      },
      "this program's types");
  return found;
}

std::vector<FoundType> SbTypes::find_types(const NameQuery& query, std::optional<uint64_t> /*pc*/) {
  const std::string& name = query.text();
  std::vector<FoundType> found;
  const auto add = [&](const Type* type) {
    const auto is_same = [&](const FoundType& known) {
      return known.type->signature == type->signature;
    };
    if (std::ranges::none_of(found, is_same)) found.push_back({type->name, type});
  };
  run_guarded(
      [&] {
        lldb::SBTypeList candidates = debugged_.FindTypes(name.c_str());
        for (uint32_t i = 0; i < candidates.GetSize(); ++i)
          add(convert(candidates.GetTypeAtIndex(i)));
      },
      name);
  // LLDB finds a template's instance only by its exact spelling.
  if (query.is_glob() || (found.empty() && name.contains('<'))) {
    std::set<std::pair<std::string, uint64_t>> seen;
    for (FoundType& record : records(nullptr)) {
      if (query.fits(record.name) && seen.emplace(record.canonical, record.type->signature).second)
        found.push_back(std::move(record));
    }
  }
  const auto is_incomplete = [](const FoundType& match) { return match.type->is(Kind::kOpaque); };
  if (!std::ranges::all_of(found, is_incomplete)) std::erase_if(found, is_incomplete);
  return found;
}

}  // namespace padlens
