#include "sources/dwarf/type_reader.h"

#include <absl/cleanup/cleanup.h>

#include "abi/targets.h"
#include "sources/dwarf/attributes.h"
#include "support/limits.h"
#include "support/parallel.h"

namespace padlens {

constexpr uint64_t kLargestScalar = 1 << 20;

const Type* TypeReader::read(Dwarf_Die die) {
  const DieAddress address = address_of(die);
  if (const auto [known, is_new] = by_die_.try_emplace(address); !is_new) {
    return known->second != nullptr ? known->second
                                    : damaged(text_of(die, DW_AT_name), "it contains itself");
  }
  const Type* type = nullptr;
  ++depth_;
  const absl::Cleanup leave = [&] {
    --depth_;
    if (type == nullptr) by_die_.erase(address);
  };
  try {
    if (depth_ > limits::kTypeNesting) {
      fail("it is nested more than {} levels deep, which is the limit", limits::kTypeNesting);
    }
    const Dwarf_Die definition = past_signature(die);
    type = address_of(definition) != address ? read(definition) : build_once(die);
  } catch (const Error& error) {
    type = damaged(text_of(die, DW_AT_name), error.what());
  }
  return by_die_[address] = type;
}

const Type* TypeReader::build_once(Dwarf_Die& die) {
  const DieAddress address = address_of(die);
  const std::optional<size_t> entry =
      catalog_ != nullptr ? catalog_->entry_like(units_.index_of(address), address) : std::nullopt;
  if (!entry) return build(die);
  // From the entry's own DIE, so that it does not matter which copy a thread meets first.
  if (const DieAddress first = catalog_->entries()[*entry].die; by_entry_[*entry] == nullptr)
    by_entry_[*entry] = first == address ? build(die) : read(units_.die_at(first));
  return by_entry_[*entry];
}

std::vector<const Type*> TypeReader::read_records_in_parallel(Progress& progress) {
  constexpr size_t kBatch = 512;
  constexpr size_t kBatchesForAThread = 8;
  const std::vector<Catalog::Entry>& entries = catalog_->entries();
  if (!records_by_entry_.empty()) return records_by_entry_;
  const size_t batches = (entries.size() + kBatch - 1) / kBatch;
  while (helpers_.size() + 1 < std::min<size_t>(worker_count(), batches / kBatchesForAThread)) {
    std::unique_ptr<Units> units = units_.for_another_thread();
    if (!units) break;
    auto reader = std::make_unique<TypeReader>(file_, *units, complete_, is_unsized_);
    reader->use_catalog(*catalog_);
    helpers_.push_back({std::move(units), std::move(reader)});
  }
  std::vector<const Type*> types(entries.size());
  parallel_for(
      batches, helpers_.size() + 1, "Laying out types", progress,
      [&](unsigned worker, size_t batch) {
        TypeReader& reader = worker == 0 ? *this : *helpers_[worker - 1].reader;
        reader.is_helping_ = worker != 0;
        // Later its types ask it for what they point to, on the main thread.
        const absl::Cleanup done = [&] { reader.is_helping_ = false; };
        for (size_t index = batch * kBatch; index < std::min(entries.size(), (batch + 1) * kBatch);
             ++index) {
          if (!is_record_tag(entries[index].tag) || entries[index].name.empty()) continue;
          try {
            types[index] = reader.read(reader.units_.die_at(entries[index].die));
          } catch (const NotForHelpers&) {  // NOLINT(bugprone-empty-catch): the caller reads it.
          }
        }
      });
  return records_by_entry_ = std::move(types);
}

const Type* TypeReader::type_of(Dwarf_Die& die) {
  if (const auto type = die_of(die, DW_AT_type)) return read(*type);
  if (Dwarf_Attribute attribute; find_attribute(die, DW_AT_type, attribute) != nullptr)
    return damaged("", "a reference to a type leads nowhere");
  return arena_.opaque("void", "void has no layout", file_.target());
}

const Type* TypeReader::damaged(std::string_view whole_name, const std::string& cause) {
  need_main_reader();
  constexpr size_t kShown = 1000;
  const std::string name =
      std::string(whole_name.substr(0, kShown)) + (whole_name.size() > kShown ? "..." : "");
  const std::string why =
      fmt::format("{} in {} cannot be read: {}", name.empty() ? "a type" : name, file_.path(),
                  cause.substr(0, cause.find_last_not_of('.') + 1));
  damage_.insert(why + ".");
  return arena_.opaque(name.empty() ? "?" : name, why, file_.target());
}

const Type* TypeReader::build(Dwarf_Die& die) {
  switch (tag_of(die)) {
    case DW_TAG_base_type:
      return read_base(die);
    case DW_TAG_unspecified_type:
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
    case DW_TAG_ptr_to_member_type:
      return read_pointer(die);
    case DW_TAG_typedef:
    case DW_TAG_template_alias:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
    case DW_TAG_immutable_type:
    case DW_TAG_shared_type:
    case DW_TAG_packed_type:
    case kPointerAuthenticationTag:
      return read_alias(die);
    case DW_TAG_subrange_type:
      return has(die, DW_AT_type) && number_of(die, DW_AT_byte_size).value_or(type_of(die)->size) ==
                                         type_of(die)->size
                 ? read_alias(die)
                 : read_unmodelled(die,
                                   "a range of numbers with a size of its own is not modelled");
    case DW_TAG_string_type:
    case DW_TAG_set_type:
    case DW_TAG_file_type:
    case DW_TAG_dynamic_type:
    case DW_TAG_coarray_type:
    case DW_TAG_interface_type:
      return read_unmodelled(
          die, "the debug info gives no parts for a string, a set, a file or an interface");
    case DW_TAG_array_type:
      return read_array(die);
    case DW_TAG_enumeration_type:
      return has(die, DW_AT_byte_size) || has(die, DW_AT_type) ? read_enum(die)
                                                               : read_declaration(die);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      return has(die, DW_AT_declaration) ? read_declaration(die) : read_record(die);
    case DW_TAG_subroutine_type: {
      Type function = draft(die, Kind::kOpaque);
      function.is_function = true;
      function.why_opaque = "a function has no layout";
      return arena_.add(std::move(function));
    }
    default:
      fail("an entry with the tag {:#x} stands for a type", tag_of(die));
  }
}

Type TypeReader::draft(Dwarf_Die& die, Kind kind) {
  Declarator spelled = names_.spell(die);
  const uint64_t align = number_of(die, DW_AT_alignment).value_or(0);
  const uint64_t endianity =
      has(die, DW_AT_endianity) ? number_of(die, DW_AT_endianity).value_or(0) : 0;
  return {.kind = kind,
          .name = without_keywords(spelled.joined()),
          .spelled_before = std::move(spelled.before),
          .spelled_after = std::move(spelled.after),
          .target =
              endianity == DW_END_default
                  ? &file_.target()
                  : &with_byte_order(file_.target(), endianity == DW_END_big ? ByteOrder::kBig
                                                                             : ByteOrder::kLittle),
          .size = number_of(die, DW_AT_byte_size).value_or(0),
          .explicit_align = std::has_single_bit(align) ? static_cast<uint32_t>(align) : 0};
}

const Type* TypeReader::add_scalar(Type type) {
  if (type.size > kLargestScalar) fail("a scalar claims {} bytes", type.size);
  set_natural_alignment(type);
  if (type.explicit_align != 0) type.align = type.explicit_align;
  return arena_.add(std::move(type));
}

const Type* TypeReader::read_base(Dwarf_Die& die) {
  Type type = draft(die, Kind::kInteger);
  const uint64_t encoding = number_of(die, DW_AT_encoding).value_or(0);
  type.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ||
                   encoding == DW_ATE_signed_fixed;
  if (encoding == DW_ATE_boolean) type.kind = Kind::kBool;
  if (type.name == "char" || type.name == "wchar_t" || encoding == DW_ATE_UTF)
    type.kind = Kind::kCharacter;
  if (encoding == DW_ATE_float || encoding == DW_ATE_decimal_float) {
    type.kind = Kind::kFloat;
    type.float_format =
        encoding == DW_ATE_float ? float_format(die, type.name, type.size) : FloatFormat::kDecimal;
  }
  if (encoding == DW_ATE_complex_float || encoding == DW_ATE_lo_user)
    read_complex(die, type, encoding == DW_ATE_complex_float);
  if (has(die, DW_AT_data_bit_offset) || has(die, DW_AT_bit_offset))
    return read_unmodelled(die, "a number that starts inside its own bytes is not modelled");
  type.is_bit_precise = type.name.contains("_BitInt");
  if (const auto width = number_of(die, DW_AT_bit_size); width && *width <= type.bits().count()) {
    type.least_width = type.most_width = *width;
  } else if (type.is_bit_precise && type.size <= kLargestScalar) {
    set_unrecorded_width(type);
  }
  return add_scalar(std::move(type));
}

// Nothing in the debug info tells an x87 long double from a quad. Only the compiler's name and its
// recorded options can show that a unit departs from its target's default.
FloatFormat TypeReader::float_format(Dwarf_Die& die, std::string_view name, uint64_t size) {
  const FloatFormat usual = float_format_of(name, size, file_.target());
  const std::string_view producer = names_.producer(die);
  const bool is_quad = producer.contains("-mlong-double-128") || producer.contains("-mandroid") ||
                       producer.starts_with("Android");
  return usual == FloatFormat::kX87 && is_quad ? FloatFormat::kIeee : usual;
}

void TypeReader::read_complex(Dwarf_Die& die, Type& type, bool is_float) {
  Type part{.kind = is_float ? Kind::kFloat : Kind::kInteger,
            .name = type.name.substr(type.name.find(' ') + 1),
            .target = type.target,
            .size = type.size / 2,
            .is_signed = !is_float};
  if (is_float) part.float_format = float_format(die, type.name, part.size);
  // clang calls all of them "complex".
  if (type.name == "complex" && is_float) {
    part.name = part.size == 2   ? "_Float16"
                : part.size == 4 ? "float"
                : part.size == 8 ? "double"
                                 : "long double";
    if (part.float_format == FloatFormat::kX87 && part.size == 16) {
      part.name = "long double or __float128";
      part.float_format = FloatFormat::kX87OrQuad;
      part.why_opaque =
          "clang does not record whether a complex number of 32 bytes has x87 parts, which end in "
          "padding";
    }
    type.spelled_before = fmt::format("_Complex {}", part.name.substr(0, part.name.find(" or")));
    type.name = "_Complex " + part.name;
  }
  type.kind = Kind::kComplex;
  type.count = 2;
  type.element = add_scalar(std::move(part));
}

const Type* TypeReader::read_unmodelled(Dwarf_Die& die, std::string why) {
  Type type = draft(die, Kind::kOpaque);
  type.why_opaque = std::move(why);
  return arena_.add(std::move(type));
}

const Type* TypeReader::read_pointer(Dwarf_Die& die) {
  const int tag = tag_of(die);
  const bool is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
  Type type = draft(die, is_reference ? Kind::kReference : Kind::kPointer);
  if (tag == DW_TAG_ptr_to_member_type) {
    type.kind = Kind::kMemberPointer;
    if (const auto owner = die_of(die, DW_AT_containing_type))
      type.owner = [this, owner] { return read(*owner); };
    Dwarf_Die member = peeled(die_of(die, DW_AT_type).value_or(die));
    type.is_function = tag_of(member) == DW_TAG_subroutine_type;
  } else {
    type.pointee = [this, die]() mutable { return type_of(die); };
  }
  // An ELF file's class says 32 bits also for a machine with shorter pointers.
  uint8_t address_size = 0;
  dwarf_cu_info(die.cu, nullptr, nullptr, nullptr, nullptr, nullptr, &address_size, nullptr);
  if (type.size == 0)
    type.size =
        std::min<uint64_t>(type.target->pointer_size, address_size) * (type.is_function ? 2 : 1);
  return add_scalar(std::move(type));
}

const Type* TypeReader::read_alias(Dwarf_Die& die) {
  Type type = draft(die, Kind::kAlias);
  const Type& target = *type_of(die);
  const Type plain = tag_of(die) == DW_TAG_atomic_type
                         ? draft_atomic(target, names_.is_from_clang(die))
                         : draft_alias({}, target);
  type.element = &target;
  type.target = target.target;
  type.is_volatile = tag_of(die) == DW_TAG_volatile_type;
  type.is_authenticated = tag_of(die) == kPointerAuthenticationTag;
  type.size = std::max(type.size, plain.size);
  type.align = type.explicit_align != 0 ? type.explicit_align : plain.align;
  type.is_atomic = plain.is_atomic;
  type.is_typedef = tag_of(die) == DW_TAG_typedef || tag_of(die) == DW_TAG_template_alias;
  if (type.is_typedef) type.declared_at = [this, die]() mutable { return names_.declared_at(die); };
  return arena_.add(std::move(type));
}

const Type* TypeReader::read_array(Dwarf_Die& die) {
  const std::vector<std::optional<uint64_t>> bounds = array_bounds(die);
  const Type* element = type_of(die);
  bool has_stride = has(die, DW_AT_bit_stride) ||
                    number_of(die, DW_AT_byte_stride).value_or(element->size) != element->size;
  const bool is_c_family = names_.language(die) <= Language::kCxx;
  if (!is_c_family)
    for_each_child(die, [&](Dwarf_Die& range) {
      has_stride |= has(range, DW_AT_bit_stride) || has(range, DW_AT_byte_stride);
    });
  if (has_stride || has(die, DW_AT_data_location) ||
      (!is_c_family && std::ranges::contains(bounds, std::optional<uint64_t>())))
    return read_unmodelled(
        die, "an array with a descriptor, a stride or no constant bounds is not modelled");
  for (size_t i = bounds.size() - 1; i > 0; --i)
    element = arena_.add(draft_array(*element, bounds[i]));
  Type type = draft_array(*element, bounds.front());
  if (names_.language(die) == Language::kRust) {
    type.name = type.spelled_before = names_.spell(die).joined();
    type.spelled_after.clear();
  }
  if (!has(die, DW_AT_GNU_vector)) return arena_.add(std::move(type));
  // A vector of three elements takes the room of four.
  type.is_vector = true;
  type.size = std::max(type.size, number_of(die, DW_AT_byte_size).value_or(0));
  type.spelled_after.clear();
  type.spelled_before =
      fmt::format("{} __attribute__((vector_size({})))", element->name, type.size);
  return add_scalar(std::move(type));
}

const Type* TypeReader::read_enum(Dwarf_Die& die) {
  Type type = draft(die, Kind::kEnum);
  type.is_anonymous = text_of(die, DW_AT_name).empty();
  type.is_scoped = has(die, DW_AT_enum_class);
  type.declared_at = [this, die]() mutable { return names_.declared_at(die); };
  type.is_signed = number_of(die, DW_AT_encoding) == DW_ATE_signed;
  if (has(die, DW_AT_type)) {
    type.underlying = type_of(die);
    const Type& underlying = type.underlying->bare();
    type.is_signed = underlying.is_signed;
    if (type.size == 0) type.size = underlying.size;
  }
  for_each_child(die, [&](Dwarf_Die& child) {
    if (tag_of(child) != DW_TAG_enumerator) return;
    type.enumerators.push_back(
        {std::string(text_of(child, DW_AT_name)), number_of(child, DW_AT_const_value).value_or(0)});
    if (!has(die, DW_AT_type))
      type.is_signed |= static_cast<int64_t>(type.enumerators.back().value) < 0;
  });
  return add_scalar(std::move(type));
}

const Type* TypeReader::read_declaration(Dwarf_Die& die) {
  need_main_reader();
  Type type = draft(die, Kind::kOpaque);
  if (const Type* definition = complete_(type.name)) return definition;
  has_incomplete_types_ = true;
  type.size = 0;
  const std::string_view advice =
      names_.is_from_clang(die) ? "-fstandalone-debug" : "-femit-class-debug-always";
  type.why_opaque =
      has(die, DW_AT_signature)
          ? "its type unit is missing"
          : fmt::format("{} is incomplete in the debug info; build its definition with -g{}",
                        type.name,
                        names_.language(die) == Language::kCxx
                            ? fmt::format(", or this code with {}", advice)
                            : "");
  return arena_.add(std::move(type));
}

}  // namespace padlens
