#include "sources/btf/btf_types.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <bpf/btf.h>

#include "abi/settle.h"
#include "abi/targets.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/parallel.h"

namespace padlens {
namespace {

bool is_named_type(const btf_type& type) {
  return type.name_off != 0 && (btf_is_composite(&type) || btf_is_typedef(&type) ||
                                btf_is_any_enum(&type) || btf_is_int(&type) || btf_is_float(&type));
}

std::span<const btf_member> members_of(const btf_type& record) {
  return {btf_members(&record), btf_vlen(&record)};
}

void set_float_format(Type& type) {
  const Target& target = *type.target;
  type.float_format = float_format_of(type.name, type.size, target);
  if (type.name != "long double" || type.size <= 8 || target.order != ByteOrder::kLittle ||
      find_target(target.name) != nullptr)
    return;
  type.float_format = FloatFormat::kX87OrQuad;
  type.why_opaque =
      "this BTF does not tell its processor, on which a long double may end in padding";
}

}  // namespace

BtfTypes::BtfTypes(BtfData data, const Target* target)
    : data_(std::move(data)),
      count_(data_.get() != nullptr ? btf__type_cnt(data_.get()) : 0),
      target_(target != nullptr ? target : &target_by_types()),
      builders_(worker_count()),
      by_id_(count_) {}

const btf_type& BtfTypes::entry(uint32_t id) const {
  if (id >= count_) fail("it refers to type {}, of {}", id, count_);
  return *btf__type_by_id(data_.get(), id);
}

std::string_view BtfTypes::name_at(uint32_t offset) const {
  const char* name = btf__name_by_offset(data_.get(), offset);
  return name != nullptr ? name : "?";
}

// BTF names no processor, but a kernel's pt_regs has that processor's registers.
const Target& BtfTypes::target_by_types() const {
  constexpr std::pair<std::string_view, std::string_view> kByRegister[] = {
      {"r15", "x86_64"},  {"orig_ax", "i386"}, {"syscallno", "aarch64"}, {"uregs", "arm"},
      {"epc", "riscv64"}, {"epc", "riscv32"},  {"orig_gpr2", "s390x"}};
  if (count_ == 0) return target_of_file("", sizeof(uint64_t), ByteOrder::kLittle);
  const size_t pointer_size = btf__pointer_size(data_.get()) == 4 ? 4 : 8;
  const ByteOrder order =
      btf__endianness(data_.get()) == BTF_BIG_ENDIAN ? ByteOrder::kBig : ByteOrder::kLittle;
  for (uint32_t id = 1; id < count_; ++id) {
    if (!btf_is_struct(&entry(id)) || name_at(entry(id).name_off) != "pt_regs") continue;
    for (const auto& [name, triple] : kByRegister) {
      const auto is_it = [&](const btf_member& member) { return name_at(member.name_off) == name; };
      if (find_target(triple)->pointer_size == pointer_size &&
          std::ranges::any_of(members_of(entry(id)), is_it))
        return target_of_file(triple, pointer_size, order);
    }
    break;
  }
  return target_of_file("", pointer_size, order);
}

Declarator BtfTypes::spell(uint32_t id, unsigned depth) const {
  if (id == 0) return {"void"};
  if (depth > limits::kTypeNesting)
    fail("a type refers to itself, or nests more than {} levels deep", limits::kTypeNesting);
  const btf_type& type = entry(id);
  const std::string_view name = name_at(type.name_off);
  const auto tagged = [&](std::string_view keyword) -> Declarator {
    return {name.empty() ? fmt::format("(anonymous {})", keyword)
                         : fmt::format("{} {}", keyword, name)};
  };
  switch (btf_kind(&type)) {
    case BTF_KIND_STRUCT:
      return tagged("struct");
    case BTF_KIND_UNION:
      return tagged("union");
    case BTF_KIND_FWD:
      return tagged(btf_kflag(&type) ? "union" : "struct");
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
      return tagged("enum");
    case BTF_KIND_PTR:
      return point_to(spell(type.type, depth + 1), "*");
    case BTF_KIND_CONST:
      return qualify(spell(type.type, depth + 1), "const");
    case BTF_KIND_VOLATILE:
      return qualify(spell(type.type, depth + 1), "volatile");
    case BTF_KIND_RESTRICT:
      return qualify(spell(type.type, depth + 1), "__restrict");
    case BTF_KIND_TYPE_TAG:
      return spell(type.type, depth + 1);
    case BTF_KIND_ARRAY: {
      const struct btf_array& array = *btf_array(&type);
      Declarator element = spell(array.type, depth + 1);
      element.after.insert(0, array.nelems != 0 ? fmt::format("[{}]", array.nelems) : "[]");
      return element;
    }
    case BTF_KIND_FUNC_PROTO: {
      std::string parameters;
      for (const btf_param& parameter : std::span(btf_params(&type), btf_vlen(&type))) {
        parameters += parameters.empty() ? "" : ", ";
        parameters += parameter.type == 0 ? "..." : spell(parameter.type, depth + 1).joined();
        if (parameters.size() > limits::kNameLength)
          fail("a type's name is longer than the limit of {} bytes", limits::kNameLength);
      }
      Declarator result = spell(type.type, depth + 1);
      result.after.insert(0, fmt::format("({})", parameters.empty() ? "void" : parameters));
      return result;
    }
    default:
      return {canonical_name(name)};
  }
}

const Type* BtfTypes::read(uint32_t id, Builder& builder) {
  if (id < count_ && by_id_[id] != nullptr) return by_id_[id];
  ++builder.depth;
  const absl::Cleanup leave = [&] { --builder.depth; };
  const Type* type = nullptr;
  try {
    if (builder.depth > limits::kTypeNesting)
      fail("it contains itself, or is nested more than {} levels deep", limits::kTypeNesting);
    type = build(id, builder);
  } catch (const Error& error) {
    const std::string why =
        fmt::format("type {} of the BTF in {} cannot be read: {}", id, data_.path(), error.what());
    builder.damage.insert(why + ".");
    type = builder.arena.opaque("?", why, *target_);
  }
  const Type* earlier = nullptr;
  return id >= count_ || by_id_[id].compare_exchange_strong(earlier, type) ? type : earlier;
}

const Type* BtfTypes::build(uint32_t id, Builder& builder) {
  if (id == 0) return builder.arena.opaque("void", "void has no layout", *target_);
  const btf_type& source = entry(id);
  if (btf_is_array(&source)) {
    const struct btf_array& array = *btf_array(&source);
    return builder.arena.add(
        draft_array(*read(array.type, builder),
                    array.nelems != 0 ? std::optional<uint64_t>(array.nelems) : std::nullopt));
  }
  Declarator spelled = spell(id, 0);
  Type type{.name = without_keywords(spelled.joined()),
            .spelled_before = std::move(spelled.before),
            .spelled_after = std::move(spelled.after),
            .target = target_};
  if (btf_is_composite(&source)) return read_record(source, std::move(type), builder);
  if (btf_is_typedef(&source) || btf_is_mod(&source)) {
    type.kind = Kind::kAlias;
    type.element = read(source.type, builder);
    type.size = type.element->size;
    type.align = type.element->align;
    type.is_typedef = btf_is_typedef(&source);
    type.is_volatile = btf_is_volatile(&source);
    return builder.arena.add(std::move(type));
  }
  if (btf_is_ptr(&source) || btf_is_int(&source) || btf_is_float(&source) ||
      btf_is_any_enum(&source))
    return read_scalar(source, std::move(type), builder);
  type.is_function = btf_is_func_proto(&source);
  type.why_opaque =
      type.is_function ? "a function has no layout" : type.name + " is incomplete in the BTF";
  return builder.arena.add(std::move(type));
}

const Type* BtfTypes::read_scalar(const btf_type& source, Type type, Builder& builder) {
  constexpr uint64_t kLargestScalar = 256;
  type.size = btf_is_ptr(&source) ? target_->pointer_size : source.size;
  if (type.size > kLargestScalar) fail("a scalar claims {} bytes", type.size);
  if (btf_is_ptr(&source)) {
    type.kind = Kind::kPointer;
    type.pointee = [this, target = source.type] { return read(target); };
  } else if (btf_is_float(&source) && type.name.contains("complex")) {
    Type part{.kind = Kind::kFloat,
              .name = type.name.substr(type.name.find(' ') + 1),
              .target = target_,
              .size = type.size / 2};
    set_float_format(part);
    set_natural_alignment(part);
    type.kind = Kind::kComplex;
    type.count = 2;
    type.element = builder.arena.add(std::move(part));
  } else if (btf_is_float(&source)) {
    type.kind = Kind::kFloat;
    set_float_format(type);
  } else if (btf_is_int(&source)) {
    type.kind = (btf_int_encoding(&source) & BTF_INT_BOOL) != 0 ? Kind::kBool
                : type.name == "char"                           ? Kind::kCharacter
                                                                : Kind::kInteger;
    type.is_signed = (btf_int_encoding(&source) & BTF_INT_SIGNED) != 0;
  } else {
    type.kind = Kind::kEnum;
    type.is_anonymous = source.name_off == 0;
    type.is_signed = btf_kflag(&source);
    for (int i = 0; i < btf_vlen(&source); ++i) {
      if (btf_is_enum64(&source)) {
        type.enumerators.push_back({std::string(name_at(btf_enum64(&source)[i].name_off)),
                                    btf_enum64_value(btf_enum64(&source) + i)});
      } else {
        const struct btf_enum& item = btf_enum(&source)[i];
        type.enumerators.push_back(
            {std::string(name_at(item.name_off)),
             type.is_signed ? static_cast<uint64_t>(item.val) : static_cast<uint32_t>(item.val)});
      }
    }
  }
  set_natural_alignment(type);
  return builder.arena.add(std::move(type));
}

const Type* BtfTypes::read_record(const btf_type& source, Type type, Builder& builder) {
  type.kind = Kind::kRecord;
  type.size = source.size;
  type.is_anonymous = source.name_off == 0;
  type.record = std::make_shared<Record>(
      Record{.key = btf_is_union(&source) ? RecordKey::kUnion : RecordKey::kStruct});
  std::vector<Member>& members = type.record->members;
  members.reserve(btf_vlen(&source));
  for (uint32_t i = 0; const btf_member& field : members_of(source)) {
    Member member{.name = std::string(name_at(field.name_off)),
                  .type = read(field.type, builder),
                  .offset = Bits(btf_member_bit_offset(&source, i))};
    Bits width(btf_member_bitfield_size(&source, i++));
    // The older encoding gives a bit-field an integer type of its own.
    if (const btf_type& own = entry(field.type);
        !btf_kflag(&source) && btf_is_int(&own) && Bits(btf_int_bits(&own)) < member.type->bits()) {
      width = Bits(btf_int_bits(&own));
      member.offset += Bits(btf_int_offset(&own));
    }
    member.size = width.is_zero() ? member.type->bits() : std::min(width, member.type->bits());
    if (member.name.empty() && member.type->is_whole_number()) continue;
    if (!width.is_zero() || member.offset.spare_bits() != 0) {
      if (!member.type->is_whole_number()) fail("the bit-field {} is no integer", member.name);
      member.role = Role::kBitField;
    }
    members.push_back(std::move(member));
  }
  // A struct may have nothing but unnamed bit-fields, but then only its own BTF can say so.
  if (btf_vlen(&source) == 0 && type.size != 0 &&
      (btf_is_union(&source) || data_.has_outline_as_base()))
    members.push_back({"(members)",
                       builder.arena.opaque("?", "the BTF lists no members", *target_),
                       {},
                       type.bits()});
  return settle_recorded(std::move(type), builder.arena, {.records_alignment = false});
}

std::vector<FoundType> BtfTypes::find_types(const NameQuery& query,
                                            std::optional<uint64_t> /*pc*/) {
  std::vector<FoundType> found;
  // A module's own type hides the kernel's, and `struct stat` means the tag before any typedef.
  unsigned best_rank = UINT_MAX;
  for (uint32_t id = 1; id < count_; ++id) {
    const btf_type& source = entry(id);
    if (!is_named_type(source)) continue;
    const std::string_view name = name_at(source.name_off);
    if (!query.is_glob() && name != query.leaf() && !btf_is_int(&source)) continue;
    if (!query.distance(name) ||
        (query.is_glob() && (id < data_.first_own_type() || read(id)->as_record() == nullptr)))
      continue;
    const unsigned rank = query.is_glob()
                              ? 0
                              : (id < data_.first_own_type() ? 2 : 0) +
                                    (query.is_tagged() && btf_is_typedef(&source) ? 1 : 0);
    if (rank < best_rank) found.clear();
    if (rank <= best_rank) found.push_back({std::string(name), read(id)});
    best_rank = std::min(best_rank, rank);
  }
  std::set<std::pair<std::string_view, uint64_t>> seen;
  std::erase_if(found, [&](const FoundType& match) {
    const Type& type = match.type->bare().is_anonymous ? *match.type : match.type->bare();
    return !seen.emplace(type.name, type.signature).second;
  });
  return found;
}

std::vector<FoundType> BtfTypes::records(NameFilter is_wanted) {
  if (count_ == 0) return {};
  constexpr uint32_t kBatch = 1024;
  NoProgress progress;
  parallel_for(is_wanted == nullptr ? (count_ - data_.first_own_type()) / kBatch : 0,
               builders_.size(), "Laying out types", progress, [&](unsigned worker, size_t batch) {
                 const uint32_t first = data_.first_own_type() + (batch * kBatch);
                 for (uint32_t id = first; id < first + kBatch; ++id) {
                   if (btf_is_composite(&entry(id))) read(id, builders_[worker]);
                 }
               });
  std::vector<FoundType> found;
  absl::flat_hash_map<uint32_t, size_t> nameless;
  absl::flat_hash_map<const Type*, std::vector<std::string>> typedefs;
  for (uint32_t id = data_.first_own_type(); id < count_; ++id) {
    const btf_type& source = entry(id);
    if (!is_named_type(source) || (is_wanted != nullptr && !is_wanted(name_at(source.name_off))))
      continue;
    const std::string name(name_at(source.name_off));
    if (btf_is_typedef(&source)) {
      // A record with no name goes by its first typedef.
      const Type* inner = read(id)->element;
      while (inner != nullptr && inner->kind == Kind::kAlias && !inner->is_typedef)
        inner = inner->element;
      if (inner != nullptr && inner->record && !inner->is_anonymous)
        typedefs[inner].push_back(name);
      if (inner == nullptr || !inner->record || !inner->is_anonymous) continue;
      if (const auto [first, is_new] = nameless.try_emplace(source.type, found.size()); !is_new) {
        found[first->second].aliases.push_back(name);
        continue;
      }
    } else if (!btf_is_composite(&source) || !read(id)->record) {
      continue;
    }
    found.push_back({.name = name, .type = read(id), .canonical = name});
  }
  for (FoundType& record : found) {
    if (auto names = typedefs.extract(record.type)) record.typedefs = std::move(names.mapped());
  }
  return found;
}

std::vector<const Type*> BtfTypes::unions() {
  std::vector<const Type*> found;
  for (uint32_t id = 1; id < count_; ++id) {
    if (btf_is_union(&entry(id))) found.push_back(read(id));
  }
  return found;
}

std::vector<FoundType> BtfTypes::enums() {
  std::vector<FoundType> found;
  for (uint32_t id = data_.first_own_type(); id < count_; ++id) {
    const btf_type& source = entry(id);
    const bool names_enum =
        btf_is_any_enum(&source) ||
        (btf_is_typedef(&source) && source.type < count_ && btf_is_any_enum(&entry(source.type)) &&
         entry(source.type).name_off == 0);
    if (names_enum && source.name_off != 0)
      found.push_back({std::string(name_at(source.name_off)), read(id)});
  }
  return found;
}

std::vector<std::string> BtfTypes::type_names() {
  std::vector<std::string> names;
  for (uint32_t id = 1; id < count_; ++id) {
    if (is_named_type(entry(id))) names.emplace_back(name_at(entry(id).name_off));
  }
  return names;
}

std::vector<std::string> BtfTypes::warnings() const {
  std::set<std::string> damage;
  for (const Builder& builder : builders_) damage.insert_range(builder.damage);
  return damage.empty() ? std::vector<std::string>() : std::vector{*damage.begin()};
}

}  // namespace padlens
