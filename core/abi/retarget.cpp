#include "abi/retarget.h"

#include <bit>
#include <map>

#include "abi/engine.h"
#include "abi/hierarchy.h"
#include "abi/settle.h"
#include "abi/targets.h"
#include "model/type_name.h"
#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

// Each system's C library chooses these. Those of a target with no one library are not known.
uint64_t size_of_system_typedef(std::string_view name, const Type& underlying,
                                const Target& target) {
  const bool is_fast = name.contains("fast");
  const bool is_linux = target.name.contains("linux");
  // gcc's own headers make the fast types ints on a machine with no system.
  if (is_fast && target.short_enums) return target.int_size;
  if (name.contains("fast8")) return 1;
  // A 32-bit build for Linux may have asked for 64-bit offsets, and would on another processor too.
  if (is_linux && !is_fast && underlying.target->pointer_size == 4 && target.pointer_size == 4)
    return underlying.size;
  if (is_linux) return target.long_size;
  if (is_fast && target.name.ends_with("msvc")) return 4;
  if (is_fast && (target.name.contains("apple") || target.name.contains("windows")))
    return name.contains("16") ? 2 : 4;
  if (target.name.contains("apple")) return 8;
  fail("the size of {} on {} depends on its C library, and is not known.", name, target.name);
}

// These move by their typedef's name: what stands behind it differs between targets.
std::optional<uint64_t> size_by_typedef(std::string_view qualified, const Type& underlying,
                                        const Target& target) {
  std::string_view name = leaf_name(qualified);
  while (name.starts_with('_')) name.remove_prefix(1);
  const bool is_of_system =
      is_one_of(name, "int_fast8_t", "uint_fast8_t", "int_fast16_t", "uint_fast16_t",
                "int_fast32_t", "uint_fast32_t", "off_t", "ino_t");
  // The file knows best what its own target has, as with _TIME_BITS=64.
  if ((is_of_system || name == "time_t") && underlying.target->is_same_machine(target))
    return underlying.size;
  if (is_of_system) return size_of_system_typedef(name, underlying, target);
  if (is_one_of(name, "size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t"))
    return target.pointer_size;
  if (name == "wchar_t") return target.wchar_size;
  if (name == "time_t") return target.time_size;
  if (name.starts_with('u')) name.remove_prefix(1);
  if (is_one_of(name, "int64_t", "int_least64_t", "int_fast64_t", "intmax_t", "_int64_t", "int32_t",
                "int_least32_t", "int16_t", "int_least16_t"))
    return underlying.size;
  return std::nullopt;
}

// The compiler defines it for each target.
bool is_va_list(const Type& alias) {
  return alias.is_typedef &&
         is_one_of(leaf_name(alias.name), "va_list", "__gnuc_va_list", "__builtin_va_list");
}

// MSVC's member pointers grow with the class's bases, and are largest for an incomplete one.
bool has_single_inheritance(const Type* type) {
  const Record* record = type != nullptr ? type->as_record() : nullptr;
  if (record == nullptr || record->bases.empty()) return record != nullptr;
  const DirectBase& base = record->bases.front();
  return record->bases.size() == 1 && !base.is_virtual &&
         is_dynamic(*base.type) == record->is_dynamic && has_single_inheritance(base.type);
}

// Whether a template's arguments have a `long`, which may have been written as size_t or int64_t.
bool has_long_argument(const Type& record) {
  if (record.name.find('<') == std::string::npos) return false;
  std::string name = canonical_name(record.name);
  for (const std::string_view other : {"long long", "long double"}) {
    for (size_t at = 0; (at = name.find(other)) != std::string::npos;) name.erase(at, other.size());
  }
  for (size_t at = 0; (at = name.find("long", at + 1)) != std::string::npos;) {
    if (!is_identifier_char(name[at - 1]) && !is_identifier_char(name[at + 4])) return true;
  }
  return false;
}

// Whether a member is a plain `long`, or an array of them, with no typedef that tells its width.
bool is_plain_long(const Type& type) {
  if (type.is_typedef && size_by_typedef(type.name, type.bare(), *type.target)) return false;
  return type.element != nullptr ? is_plain_long(*type.element)
                                 : is_one_of(type.name, "long", "unsigned long");
}

uint64_t smallest_size_for(const Type& enumeration) {
  uint64_t size = 1;
  for (const Enumerator& item : enumeration.enumerators) {
    const auto number = static_cast<int64_t>(item.value);
    const int width = enumeration.is_signed
                          ? std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number)) + 1
                          : std::bit_width(item.value);
    size = std::max(size, std::bit_ceil(Bits(width).ceil_bytes()));
  }
  return size;
}

// Debug info gives every enum an underlying type. Where the source names none, it is a plain
// integer of the size that the target chooses, and is signed only if a value is negative.
bool has_size_by_default(const Type& enumeration) {
  const auto is_negative = [](const Enumerator& item) {
    return static_cast<int64_t>(item.value) < 0;
  };
  const Target& target = *enumeration.target;
  return !enumeration.is_scoped &&
         (enumeration.underlying == nullptr || !enumeration.underlying->is_typedef) &&
         (target.record_abi == RecordAbi::kMicrosoft ||
          enumeration.is_signed == std::ranges::any_of(enumeration.enumerators, is_negative)) &&
         enumeration.size == std::max<uint64_t>(smallest_size_for(enumeration),
                                                target.short_enums ? 1 : target.int_size);
}

class Retargeter {
 public:
  Retargeter(const Target& target, TypeArena& arena) : target_(target), arena_(arena) {}

  const Type& move(const Type& type, std::optional<uint32_t> pack) {
    const Type*& moved = moved_[{&type, pack}];
    if (moved == nullptr) moved = convert(type, pack);
    return *moved;
  }

 private:
  const Type* convert(const Type& type, std::optional<uint32_t> pack) {
    if (type.kind == Kind::kOpaque) fail("{} cannot be moved: {}.", type.name, type.why_opaque);
    if (type.record) return convert_record(type, pack);
    Type copy = type;
    copy.target = &target_for(type);
    if (type.kind == Kind::kAlias) return convert_alias(std::move(copy), pack);
    if (type.element != nullptr) {
      copy.element = &move(*type.element, pack);
      if (!type.is_vector) copy.size = copy.element->size * copy.count;
      if (type.is_vector)
        copy.count = std::min(copy.count, copy.size / std::max<uint64_t>(copy.element->size, 1));
    } else if (type.kind == Kind::kEnum && type.target->short_enums != target_.short_enums &&
               has_size_by_default(type)) {
      copy.size =
          std::max<uint64_t>(smallest_size_for(type), target_.short_enums ? 1 : target_.int_size);
    } else if (type.underlying != nullptr) {
      copy.size = enum_size(type);
    } else {
      resize_scalar(copy, *type.target);
    }
    return add_aligned(std::move(copy));
  }

  const Target& target_for(const Type& type) const {
    return type.target->is_reversed ? with_byte_order(target_, type.target->order) : target_;
  }

  const Type* add_aligned(Type type) {
    set_natural_alignment(type);
    if (type.explicit_align != 0) type.align = type.explicit_align;
    return arena_.add(std::move(type));
  }

  uint64_t enum_size(const Type& type) {
    const uint64_t size = move(*type.underlying, std::nullopt).size;
    const uint64_t largest = UINT64_MAX >> (64 - (8 * std::clamp<uint64_t>(size, 1, 8)));
    const auto is_wide = [&](const Enumerator& item) {
      return item.value > largest && item.value < ~(largest / 2);
    };
    if (type.underlying->size != type.size) return type.size;
    if (size == type.size || std::ranges::none_of(type.enumerators, is_wide)) return size;
    if (target_.record_abi == RecordAbi::kMicrosoft)
      fail("{} has values that MSVC's enums cannot hold.", type.name);
    return type.size;
  }

  void resize_scalar(Type& type, const Target& source) const {
    if (source.is_same_machine(target_)) return;
    const bool is_microsoft = target_.record_abi == RecordAbi::kMicrosoft;
    if (type.is_bit_precise) {
      type.size = bit_int_size(type.most_width, target_);
      if (type.size != bit_int_size(type.least_width, target_))
        fail("the size of a _BitInt on {} depends on its width, which the debug info leaves out.",
             target_.name);
    } else if (type.float_format == FloatFormat::kX87OrQuad) {
      fail("the debug info does not say whether {} is made of long double or of __float128.",
           type.name);
    } else if (type.is_pointer()) {
      type.size = target_.pointer_size;
    } else if (type.kind == Kind::kMemberPointer) {
      if (is_microsoft && !has_single_inheritance(type.owner ? type.owner() : nullptr))
        fail("MSVC's size of {} is not modelled: its class is incomplete or has several bases.",
             type.name);
      const uint64_t words = type.is_function && !is_microsoft ? 2 : 1;
      type.size = is_microsoft && !type.is_function ? 4 : words * target_.pointer_size;
    } else if (is_one_of(type.name, "long", "unsigned long")) {
      type.size = target_.long_size;
    } else if (is_one_of(type.name, "int", "unsigned int")) {
      type.size = target_.int_size;
    } else if (type.name == "double") {
      type.size = target_.double_size;
    } else if (type.name == "long double") {
      type.size = target_.long_double_size;
      type.float_format = float_format_of(type.name, type.size, target_);
    } else if (type.name == "wchar_t") {
      type.size = target_.wchar_size;
    } else if (type.name == "char") {
      type.is_signed = target_.char_is_signed;
    } else if (type.kind == Kind::kInteger && type.size == 16 && target_.pointer_size < 8) {
      fail("{} has no {}.", target_.name, type.name);
    }
  }

  const Type* convert_alias(Type alias, std::optional<uint32_t> pack) {
    const Type& underlying = alias.element->bare();
    const bool is_integer =
        underlying.kind == Kind::kInteger || underlying.kind == Kind::kCharacter;
    if (const auto size = alias.is_typedef && is_integer
                              ? size_by_typedef(alias.name, underlying, target_)
                              : std::nullopt) {
      Type integer = underlying;
      integer.target = &target_for(underlying);
      integer.size = *size;
      alias.element = add_aligned(std::move(integer));
    } else if (is_va_list(alias) && !underlying.target->is_same_machine(target_)) {
      alias.element =
          arena_.array_of(*arena_.pointer("void *", target_, {}), target_.va_list_words);
    } else {
      alias.element = &move(*alias.element, pack);
    }
    const bool stays = underlying.target->is_same_machine(target_);
    const Type plain = alias.is_atomic
                           ? draft_atomic(*alias.element, !stays || alias.size > underlying.size)
                           : draft_alias({}, *alias.element);
    alias.size = plain.size;
    alias.align = alias.explicit_align != 0 ? alias.explicit_align : plain.align;
    return arena_.add(std::move(alias));
  }

  const Type* convert_record(const Type& type, std::optional<uint32_t> pack) {
    derive(type);
    const Record& source = *type.record;
    if (!source.is_c_family())
      fail(
          "{} is a Rust type, and the debug info does not say which of its parts depend on the "
          "target. Build it with --target.",
          type.name);
    Rules rules = source.rules.value_or(Rules());
    if (rules.ms_bitfields == type.target->ms_bitfields ||
        target_.record_abi == RecordAbi::kMicrosoft)
      rules.ms_bitfields = target_.ms_bitfields;
    if (pack) rules.pack = *pack;
    Type copy = type;
    copy.target = &target_for(type);
    copy.record =
        std::make_shared<Record>(Record{.key = source.key,
                                        .language = source.language,
                                        .may_hide_alignment = source.may_hide_alignment,

                                        .is_dynamic = source.is_dynamic,
                                        .has_special_members = source.has_special_members});
    for (const DirectBase& base : source.bases) {
      if (base.is_virtual && target_.record_abi == RecordAbi::kMicrosoft) {
        fail("{} has a virtual base, and Microsoft's rules for those are not modelled.", type.name);
      }
      copy.record->bases.push_back({&move(*base.type, std::nullopt), base.is_virtual, base.access});
    }
    for (const Member& member : source.members) {
      if (member.role == Role::kBase) copy.record->members.push_back(convert_base(member));
      if (member.is_field() && target_.long_size != type.target->long_size &&
          is_plain_long(*member.type) && has_long_argument(type))
        fail(
            "the debug info does not say whether the `long` in {} was written as that, as size_t "
            "or as int64_t.",
            type.name);
      if (member.is_field()) copy.record->members.push_back(convert_field(member, pack));
    }
    return settle_by_rules(std::move(copy), rules, arena_);
  }

  Member convert_base(const Member& base) {
    Member moved = base_member(move(class_of(base), std::nullopt), Role::kBase, {});
    // Where the file proved our reading of POD-ness wrong, it is wrong on the other target too.
    if (base.lends_space != lends_tail(*base.type) && target_.record_abi == RecordAbi::kItanium)
      moved.lends_space = base.lends_space;
    return moved;
  }

  Member convert_field(Member field, std::optional<uint32_t> pack) {
    const Type& old_type = *field.type;
    field.type = &move(
        old_type, old_type.innermost().is_anonymous && !old_type.is_typedef ? pack : std::nullopt);
    // gcc repeats a type's explicit alignment on each member of that type.
    if (field.explicit_align == old_type.align &&
        (old_type.explicit_align != 0 || old_type.innermost().explicit_align != 0) &&
        !field.packed) {
      field.explicit_align = 0;
    }
    if (field.role != Role::kBitField) field.size = field.type->bits();
    if (field.size > field.type->bits()) {
      fail("the bit-field {} is wider than {} is on {}.", field.name, field.type->name,
           target_.name);
    }
    field.lends_space &= target_.record_abi == RecordAbi::kItanium;
    return field;
  }

  const Target& target_;
  TypeArena& arena_;
  std::map<std::pair<const Type*, std::optional<uint32_t>>, const Type*> moved_;
};

}  // namespace

const Type& retarget(const Type& type, const Target& target, std::optional<uint64_t> pack,
                     TypeArena& arena) {
  if (pack && (!std::has_single_bit(*pack) || *pack > 16))
    fail("a pack of {} is not valid. The choices are 1, 2, 4, 8 and 16.", *pack);
  return Retargeter(target, arena).move(type, pack);
}

}  // namespace padlens
