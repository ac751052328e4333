// The one description of types that every source fills and every analysis reads.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/bits.h"
#include "model/target.h"

namespace padlens {

struct Type;

enum class Kind : uint8_t {
  kBool,
  kInteger,
  kCharacter,
  kFloat,
  kEnum,
  kPointer,
  kReference,
  kMemberPointer,
  kComplex,
  kArray,
  kRecord,
  kAlias,   // A typedef or a qualifier.
  kOpaque,  // Void, a function, or a type that the debug info does not describe.
};

enum class Language : uint8_t { kC, kCxx, kRust, kOther };

// The last two are the parts of an enum with data.
enum class Role : uint8_t {
  kField,
  kBitField,
  kBase,
  kVirtualBase,
  kVtablePointer,
  kTag,
  kVariant
};
enum class Access : uint8_t { kPublic, kProtected, kPrivate };

// Inferred: debug info leaves these out. A width of zero closes a unit of `unit` bytes.
struct UnnamedBitField {
  Bits width;
  uint8_t unit = 1;
};

struct Member {
  std::string name;
  const Type* type = nullptr;
  Bits offset;
  Bits size;
  Role role = Role::kField;
  Access access = Access::kPublic;
  uint32_t explicit_align = 0;

  // Inferred from the offsets.
  bool packed = false;
  // Later members may use its tail padding or, if it has no data, all of it: a base that is not
  // POD, or a [[no_unique_address]] member.
  bool lends_space = false;
  std::optional<UnnamedBitField> unnamed_before;

  BitRange range() const { return {offset, size}; }
  bool is_base() const { return role == Role::kBase || role == Role::kVirtualBase; }
  bool is_field() const { return !is_base() && role != Role::kVtablePointer; }
};

struct DirectBase {
  const Type* type = nullptr;
  bool is_virtual = false;
  Access access = Access::kPublic;
  // For a virtual base: where its offset stands in the vtable, in bytes before the address point.
  std::optional<uint64_t> vtable_slot;
};

// The simplest settings under which the target's rules give the recorded layout.
struct Rules {
  uint32_t pack = 0;
  bool packed = false;
  bool ms_bitfields = false;
  std::optional<UnnamedBitField> unnamed_tail;
};

struct SourceLine {
  std::string file;
  uint32_t line = 0;
};

// An enum with data is like a union, with a tag that tells which member is active.
enum class RecordKey : uint8_t { kStruct, kClass, kUnion, kEnum };

// One member of an enum with data. Its type is a record as large as the whole enum.
struct Variant {
  struct TagValues {
    __uint128_t first = 0;
    __uint128_t last = 0;
  };

  size_t member = 0;
  // Empty for the variant that is active when no other is.
  std::vector<TagValues> tags;
};

// What the ABIs need to know of a class in order to use it in another.
struct ClassSizes {
  uint64_t data_size = 0;  // Without tail padding.
  uint64_t non_virtual_size = 0;
  uint32_t non_virtual_align = 1;
  uint32_t required_align = 0;  // Microsoft: what no pack can lower.
  bool leads_with_empty = false;
  bool ends_with_empty = false;
  const Type* primary_virtual_base = nullptr;
};

struct VirtualFunction {
  // Compilers do not record its slot.
  static constexpr std::string_view kDestructor = "destructor";

  std::string signature;  // Such as "draw(int) const".
  uint64_t slot = 0;
};

// What few questions need to know of a record, and so is read only when it is asked for.
class RecordDetails {
 public:
  virtual ~RecordDetails() = default;

  // The source file that was compiled, in which the definition was found.
  virtual std::string unit() const = 0;
  // Empty unless the record is defined inside a function.
  virtual std::string function() const = 0;
  // One for each field, in the declared order.
  virtual std::vector<SourceLine> field_places() const = 0;
  // Those that the class itself declares.
  virtual std::vector<VirtualFunction> virtual_functions() const = 0;
};

struct Record {
  RecordKey key = RecordKey::kStruct;
  // The vtable pointer, direct bases, fields as declared, then every virtual base, once.
  std::vector<Member> members;
  std::vector<DirectBase> bases;
  std::vector<Variant> variants;
  // What tells the variants apart. A niche is a tag that lies inside one variant's data.
  std::optional<Member> tag;
  Language language = Language::kC;
  // rustc has chosen another order than the declared one, and `members` is in that order.
  bool is_in_compilers_order = false;
  // The source cannot tell an explicit alignment that leaves no trace in the offsets.
  bool may_hide_alignment = false;

  bool is_dynamic = false;
  // A constructor, destructor or assignment operator that rules out POD.
  bool has_special_members = false;
  bool is_pod = true;
  bool is_cxx11_pod = true;
  bool is_empty = false;
  bool members_overlap = false;
  // Empty where no rules reproduce the recorded layout.
  std::optional<Rules> rules;
  ClassSizes sizes;
  // The same class without its virtual bases, where it has some.
  const Type* base_part = nullptr;
  const Type* complete_class = nullptr;
  // The Nth type among a template's arguments; null if the source does not give it.
  std::function<const Type*(unsigned)> template_argument;

  std::shared_ptr<const RecordDetails> details;  // Null if the source has none.

  bool is_cxx() const { return language == Language::kCxx; }
  bool is_c_family() const { return language == Language::kC || is_cxx(); }
  bool has_variants() const { return key == RecordKey::kEnum; }
  bool is_union() const { return key == RecordKey::kUnion || has_variants(); }
  std::string_view keyword() const {
    constexpr std::string_view kWords[] = {"struct", "class", "union", "enum"};
    return kWords[static_cast<size_t>(key)];
  }
};

struct Enumerator {
  std::string name;
  uint64_t value = 0;
};

struct Type {
  Kind kind = Kind::kOpaque;
  // Qualified, without `struct`, `class` or `union`.
  std::string name;
  // As in source: a declared name goes between the two.
  std::string spelled_before;
  std::string spelled_after;
  const Target* target = nullptr;
  uint64_t size = 0;
  uint32_t align = 1;
  uint32_t explicit_align = 0;

  bool is_signed = false;
  bool is_anonymous = false;
  bool is_typedef = false;
  bool is_scoped = false;  // An `enum class`.
  bool is_atomic = false;
  bool is_volatile = false;
  bool is_authenticated = false;  // A qualifier: the pointer has a signature in its top bits.
  bool is_bit_precise = false;    // A _BitInt.
  bool is_vector = false;
  bool is_flexible = false;
  bool is_vtable_pointer = false;
  bool is_function = false;  // Or, for a member pointer, points to one.
  FloatFormat float_format = FloatFormat::kIeee;

  // Of an integer that may not fill its bytes: the least and the most bits that it can have. They
  // differ only where the debug info leaves the width out.
  uint32_t least_width = 0;
  uint32_t most_width = 0;

  // Of an alias, an array or a complex number.
  const Type* element = nullptr;
  uint64_t count = 0;
  // Lazy, or one type would pull in the whole program.
  std::function<const Type*()> pointee;
  // Of a member pointer: its class.
  std::function<const Type*()> owner;
  std::vector<Enumerator> enumerators;
  const Type* underlying = nullptr;  // Of an enum, where the source gives it.
  std::shared_ptr<Record> record;
  std::string why_opaque;
  // Of a record, an enum or a typedef.
  std::function<SourceLine()> declared_at;

  // Derived by TypeArena::add.
  Bits padding_bits;
  Bits unknown_bits;
  // Equal for types whose names, members and offsets are equal at every depth.
  uint64_t signature = 0;
  uint32_t nesting = 0;
  bool has_empty_class = false;

  Bits bits() const { return Bits::of_bytes(size); }
  bool is_dense() const { return padding_bits.is_zero() && unknown_bits.is_zero(); }
  bool has_no_data() const { return padding_bits == bits(); }
  // Past typedefs and qualifiers.
  const Type& bare() const { return kind == Kind::kAlias ? element->bare() : *this; }
  // Past arrays too.
  const Type& innermost() const {
    return kind == Kind::kAlias || kind == Kind::kArray ? element->innermost() : *this;
  }
  bool is(Kind wanted) const { return bare().kind == wanted; }
  bool is_whole_number() const {
    return is(Kind::kInteger) || is(Kind::kCharacter) || is(Kind::kBool) || is(Kind::kEnum);
  }
  bool is_pointer() const { return is(Kind::kPointer) || is(Kind::kReference); }
  bool has_variants() const { return bare().record && bare().record->has_variants(); }
  const Record* as_record() const { return bare().record.get(); }
  // A class used as a base, without the virtual bases that the complete object places.
  const Type& as_base() const {
    const Record* facts = as_record();
    return facts != nullptr && facts->base_part != nullptr ? *facts->base_part : bare();
  }
};

// Where a record is declared, or its typedef if it has no name.
SourceLine place_of(const Type& type);

// A field by name, also inside bases and anonymous members, with its offset from `type`'s start.
std::optional<Member> find_field(const Type& type, std::string_view name);

// The field at the end of a path such as "_M_dataplus._M_p"; of several paths, the first that
// exists.
std::optional<Member> field_at(const Type& type, std::initializer_list<std::string_view> paths);

// Owns types, which never change or move once added.
class TypeArena {
 public:
  const Type* add(Type type);
  const Type* opaque(std::string name, std::string why, const Target& target, uint64_t size = 0);
  const Type* array_of(const Type& element, uint64_t count);
  const Type* pointer(std::string name, const Target& target, std::function<const Type*()> pointee);
  const Type* vtable_pointer(const Target& target);

 private:
  std::deque<Type> types_;
};

// An array that is not yet in an arena, for sources that have more to say about it.
Type draft_array(const Type& element, std::optional<uint64_t> count);
Type draft_alias(std::string name, const Type& element);

}  // namespace padlens
