#include "value/path_evaluator.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "abi/hierarchy.h"
#include "abi/targets.h"
#include "support/error.h"
#include "support/limits.h"
#include "value/dynamic_type.h"
#include "value/stdlib/containers.h"
#include "value/stdlib/elements.h"
#include "value/stdlib/states.h"
#include "value/stdlib/strings.h"

namespace padlens {
namespace {

using PathKind = VariablePath::Step::Kind;

// Debug info has only the integer types that a program uses, and each in one spelling.
std::optional<Type> integer_spelled(std::string_view text, const Target& target) {
  const std::vector<std::string> words =
      absl::StrSplit(std::string(text), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  const auto count = [&](std::string_view word) { return std::ranges::count(words, word); };
  const auto is_keyword = [](const std::string& word) {
    return is_one_of(word, "signed", "unsigned", "char", "short", "int", "long");
  };
  if (words.empty() || !std::ranges::all_of(words, is_keyword)) return std::nullopt;
  Type type{.kind = Kind::kInteger,
            .name = absl::StrJoin(words, " "),
            .target = &target,
            .size = 4,
            .is_signed = count("unsigned") == 0};
  if (count("short") > 0) type.size = 2;
  if (count("long") > 0) type.size = count("long") > 1 ? 8 : target.long_size;
  if (count("char") > 0) {
    type.kind = Kind::kCharacter;
    type.size = 1;
    type.is_signed = words.size() == 1 ? target.char_is_signed : type.is_signed;
  }
  set_natural_alignment(type);
  return type;
}

std::vector<std::string> member_names(const Type& record) {
  std::vector<std::string> names;
  walk_parts({&record}, [&](Trail trail) {
    const Member* member = trail.back().member;
    if (member == nullptr || member->is_base() || member->name.empty())
      return Selection{.element_count = 0};
    names.push_back(member->name);
    return Selection::none();
  });
  return names;
}

}  // namespace

Lvalue lvalue_of_number(const Type& type, __uint128_t number) {
  Lvalue value{.type = &type, .content = {std::vector<uint8_t>(type.size), Mask(type.size)}};
  write_unsigned(value.content.bytes, number, type.target->order);
  return value;
}

void PathEvaluator::leave_to_debugger() const {
  fail<NeedsDebugger>("'{}' is more than a variable path, so only a debugger can evaluate it.",
                      typed_);
}

Lvalue PathEvaluator::evaluate(std::string_view expression) {
  if (++depth_ > limits::kPathNesting)
    fail("'{}' is nested more than {} levels deep, which is the limit.", typed_,
         limits::kPathNesting);
  const std::optional<VariablePath> path = parse_variable_path(expression);
  if (!path) {
    std::optional<Lvalue> other = --depth_ > 0 ? names_.other_expression(expression) : std::nullopt;
    if (!other) leave_to_debugger();
    return std::move(*other);
  }
  Lvalue value;
  if (path->root == VariablePath::Root::kNumber) {
    value = lvalue_of_number(type_spelled("long long"), path->number);
  } else {
    value = path->root == VariablePath::Root::kRegister ? names_.register_named(path->name)
                                                        : names_.variable(path->name);
  }
  for (const VariablePath::Step& step : path->steps)
    value = follow(without_reference(std::move(value)), step);
  --depth_;
  return without_reference(std::move(value));
}

Lvalue PathEvaluator::follow(const Lvalue& from, const VariablePath::Step& step) {
  switch (step.kind) {
    case PathKind::kMember:
      // GDB takes a dot after a pointer too.
      return member_of(from.type->is_pointer() ? target_of(from) : from, step.text);
    case PathKind::kArrow:
      // And it takes an arrow after a record.
      return member_of(!is_library_name(from.type->bare().name) && find_field(*from.type, step.text)
                           ? from
                           : target_of(from),
                       step.text);
    case PathKind::kIndex: {
      if (from.type->as_record() != nullptr && !is_library_name(from.type->bare().name))
        leave_to_debugger();
      if (library_kind(*from.type) == LibraryKind::kMap) return value_for_key(from, step.text);
      Lvalue index;
      try {
        index = evaluate(step.text);
      } catch (const UnknownName&) {
        leave_to_debugger();  // It may be an enumerator or a macro.
      }
      if (!index.type->is_whole_number()) leave_to_debugger();
      return element_of(from, static_cast<int64_t>(number_in(index)));
    }
    case PathKind::kDereference:
      return target_of(from);
    case PathKind::kAddressOf:
      if (!from.address)
        fail(
            "'{}' takes the address of a value that has none: it is in a register, is optimised "
            "out or is a bit-field.",
            typed_);
      return lvalue_of_number(pointer_to(*from.type), *from.address);
    default:
      return cast(from, step);
  }
}

Block PathEvaluator::bytes_of(const Lvalue& value, uint64_t offset, uint64_t size) {
  Block block;
  if (value.address) {
    memory_.read_block(*value.address + offset, size, block);
    return block;
  }
  for (uint64_t i = offset; i < std::min<uint64_t>(offset + size, value.content.bytes.size());
       ++i) {
    block.bytes.push_back(value.content.bytes[i]);
    block.missing.push_back(value.content.missing[i]);
  }
  return block;
}

uint64_t PathEvaluator::number_in(const Lvalue& value) {
  const uint64_t size = std::min<uint64_t>(value.type->size, sizeof(__uint128_t));
  const Block block = bytes_of(value, 0, size);
  if (block.bytes.size() != size || !count_bits(block.missing).is_zero()) {
    if (!value.address)
      fail(
          "'{}' goes through a value that is unavailable: it is optimised out, or its register was "
          "not saved in this frame.",
          typed_);
    if (*value.address < kSmallestPage)
      fail("'{}' goes through a null pointer: it reads at {:#x}.", typed_, *value.address);
    fail("'{}' goes through a value at {:#x} that is unavailable: that memory cannot be read.",
         typed_, *value.address);
  }
  const __uint128_t number = read_unsigned(block.bytes, memory_.target().order);
  return static_cast<uint64_t>(
      value.type->bare().is_signed ? sign_extended(number, Bits::of_bytes(size)) : number);
}

Lvalue PathEvaluator::without_reference(Lvalue value) {
  if (!value.type->is(Kind::kReference) || !value.type->bare().pointee) return value;
  return {.type = value.type->bare().pointee(), .address = number_in(value)};
}

Lvalue PathEvaluator::part_of(const Lvalue& whole, const Type& type, Bits offset) {
  if (whole.address) return {.type = &type, .address = *whole.address + offset.floor_bytes()};
  return {.type = &type, .content = bytes_of(whole, offset.floor_bytes(), type.size)};
}

Lvalue PathEvaluator::subobject(const Lvalue& whole, const Member& member) {
  const ByteOrder order = member.type->target->order;
  if (member.role == Role::kBitField) {
    const BitRange range = member.range();
    if (range.size > Bits(128) || member.type->size > sizeof(__uint128_t)) leave_to_debugger();
    const Block block = bytes_of(whole, range.first_byte(), range.bytes_touched());
    if (block.bytes.size() < range.bytes_touched() || read_bits(block.missing, range, order) != 0)
      return {.type = member.type};
    const __uint128_t bits = read_bits(block.bytes, range, order);
    return lvalue_of_number(*member.type,
                            member.type->bare().is_signed ? sign_extended(bits, range.size) : bits);
  }
  // `whole` may be a base of a larger object, which puts its virtual bases elsewhere.
  if (member.role == Role::kVirtualBase && whole.address) {
    const auto bases = virtual_bases_in_memory(*whole.type, *whole.address, memory_);
    if (!bases)
      fail("in '{}', the virtual bases of the {} at {:#x} cannot be found from its vtable.", typed_,
           whole.type->name, *whole.address);
    for (const Located& base : *bases) {
      if (same_class(*base.type, class_of(member)))
        return {.type = member.type, .address = base.address};
    }
  }
  return part_of(whole, *member.type, member.offset);
}

Lvalue PathEvaluator::member_of(const Lvalue& record, const std::string& name) {
  const Type& type = record.type->bare();
  if (type.kind == Kind::kOpaque) fail("cannot evaluate '{}': {}.", typed_, type.why_opaque);
  if (!type.record)
    fail("cannot evaluate '{}': a {} has no members, so none is named '{}'.", typed_,
         record.type->name, name);
  if (name.find("::") != std::string::npos) leave_to_debugger();
  for (const Member& member : type.record->members) {
    if (member.is_field() && member.name == name) return subobject(record, member);
  }
  for (const Member& member : type.record->members) {
    if ((member.is_base() || member.name.empty()) && find_field(*member.type, name))
      return member_of(subobject(record, member), name);
  }
  if (std::optional<Lvalue> shared = names_.static_member(type, name)) return std::move(*shared);
  fail<UnknownName>("cannot evaluate '{}': {} has no member named '{}'.{}", typed_,
                    short_type_name(users_name(*record.type)), name,
                    did_you_mean(name, member_names(type)));
}

Lvalue PathEvaluator::element_of(const Lvalue& sequence, int64_t index) {
  const Type& type = sequence.type->bare();
  const auto position = static_cast<uint64_t>(index);
  const auto refuse_index = [&](std::optional<uint64_t> count) {
    fail("in '{}', the index {} is out of range{}.", typed_, index,
         count ? ": there are " + counted(*count, "element") : "");
  };
  if (type.kind == Kind::kArray) {
    // In memory any index will do, as a last member of one element often stands for a longer array.
    if (sequence.address && type.count > 1 && position >= type.count)
      warnings_.push_back(fmt::format("in '{}', the index {} lies outside an array of {}.", typed_,
                                      index, counted(type.count, "element")));
    if (sequence.address)
      return {.type = type.element, .address = *sequence.address + (position * type.element->size)};
    if (position >= type.count) refuse_index(type.count);
    return part_of(sequence, *type.element, type.element->bits() * position);
  }
  if (type.pointee) {
    const Type* element = &users_type(*type.pointee());
    if (index != 0 && element->is(Kind::kOpaque))
      fail("cannot evaluate '{}': {}.", typed_, element->bare().why_opaque);
    return {.type = element, .address = number_in(sequence) + (position * element->size)};
  }
  if (!type.record)
    fail("cannot evaluate '{}': a {} is no array, pointer or container.", typed_,
         sequence.type->name);
  if (is_array_wrapper(type.name) && type.record->members.size() == 1)
    return element_of(subobject(sequence, type.record->members.front()), index);
  if (const auto pointer = pointer_inside(type))
    return element_of(part_of(sequence, *pointer->type, pointer->offset), index);
  if (!sequence.address) leave_to_debugger();
  if (const std::optional<StringLayout> string = StringLayout::of(type)) {
    Object object = object_of_bytes("", type, bytes_of(sequence, 0, type.size));
    object.address = sequence.address;
    const std::optional<StringState> text = string->read({&type}, object);
    if (!text || text->flaw != Flaw::kNone) leave_to_debugger();
    if (position >= text->count) refuse_index(text->count);
    const uint64_t start = text->inline_text ? *sequence.address + text->inline_text->floor_bytes()
                                             : text->text_address;
    return {.type = text->type, .address = start + (position * text->type->size)};
  }
  const Elements elements = sound_elements(sequence, std::max(position, position + 1));
  if (position >= elements.count) refuse_index(elements.count);
  if (!elements.are_bits) return {.type = elements.type, .address = elements.address_of(position)};
  const std::optional<bool> bit = elements.bit(position, memory_);
  return bit ? lvalue_of_number(*elements.type, static_cast<unsigned>(*bit))
             : Lvalue{.type = elements.type};
}

Elements PathEvaluator::sound_elements(const Lvalue& container, uint64_t wanted) {
  if (!container.address) leave_to_debugger();
  if (memory_.bytes(*container.address, container.type->size).empty())
    fail("'{}' goes through a container at {:#x}, and that memory cannot be read.", typed_,
         *container.address);
  std::optional<Elements> elements =
      read_elements(*container.type, *container.address, memory_, wanted);
  if (!elements) leave_to_debugger();
  if (elements->flaw != Flaw::kNone)
    fail(
        "'{}' goes through a damaged container ({}). Show the container itself for what is left of "
        "it.",
        typed_, name_of(elements->flaw));
  return std::move(*elements);
}

Lvalue PathEvaluator::target_of(const Lvalue& pointer) {
  const Type& type = pointer.type->bare();
  if (library_kind(type) == LibraryKind::kSmartPointer) {
    Content content(bytes_of(pointer, 0, type.size));
    const auto state = smart_pointer_state({&type}, content, &memory_);
    if (state && state->address != 0 && !state->has_object())
      fail("cannot evaluate '{}': the {} has expired.", typed_, short_type_name(type.name));
  }
  if (type.pointee || type.kind == Kind::kArray || pointer_inside(type))
    return element_of(pointer, 0);
  if (is_choice(type) && type.size <= limits::kMaskBytes) {
    Block block = bytes_of(pointer, 0, type.size);
    const bool is_whole = block.bytes.size() == type.size;
    Content content(std::move(block));
    if (const auto choice = is_whole ? choice_state({&type}, content) : std::nullopt) {
      if (!choice->active)
        fail("cannot evaluate '{}': the {} is {}.", typed_, short_type_name(type.name),
             choice->is_damaged ? "damaged" : "empty");
      return part_of(pointer, *choice->active->type, choice->active->offset);
    }
  }
  // A class may have an operator of its own.
  if (type.record || type.is_vtable_pointer) leave_to_debugger();
  fail("cannot evaluate '{}': a {} is no pointer. Cast it, as in *(TYPE *)ADDRESS.", typed_,
       pointer.type->name);
}

const Type& PathEvaluator::pointer_to(const Type& type) {
  return *arena_.pointer(type.name + (type.name.ends_with('*') ? "*" : " *"), memory_.target(),
                         [pointee = &type] { return pointee; });
}

const Type& PathEvaluator::type_spelled(std::string_view text) {
  text = trimmed(text);
  if (text.size() > limits::kNameLength || std::ranges::count(text, '*') > limits::kPathNesting)
    leave_to_debugger();
  for (bool has_qualifier = true; std::exchange(has_qualifier, false);) {
    for (const std::string_view qualifier : {"const", "volatile"}) {
      const size_t size = qualifier.size();
      const bool leads =
          text.size() > size && text.starts_with(qualifier) && !is_identifier_char(text[size]);
      const bool trails = text.size() > size && text.ends_with(qualifier) &&
                          !is_identifier_char(text[text.size() - size - 1]);
      if (leads || trails)
        text = trimmed(leads ? text.substr(size) : text.substr(0, text.size() - size));
      has_qualifier |= leads || trails;
    }
  }
  if (text.ends_with('*')) return pointer_to(type_spelled(text.substr(0, text.size() - 1)));
  if (text == "void") return *arena_.opaque("void", "void has no layout", memory_.target());
  if (std::optional<Type> integer = integer_spelled(text, memory_.target()))
    return *arena_.add(std::move(*integer));
  const Type* type = names_.type_named(std::string(text));
  if (type == nullptr) leave_to_debugger();
  return *type;
}

std::optional<Lvalue> PathEvaluator::as_base(const Lvalue& derived, const Type& base) {
  std::optional<Lvalue> found;
  walk_parts({derived.type}, [&](Trail trail) {
    const Member* member = trail.back().member;
    if (member == nullptr) return Selection{.element_count = 0};
    if (found || !member->is_base()) return Selection::none();
    if (!same_class(class_of(*member), base.bare())) return Selection{.element_count = 0};
    found = derived;
    for (const Part& step : trail.subspan(1)) found = subobject(*found, *step.member);
    return Selection::none();
  });
  return found;
}

// Between a class and its base, a cast moves the pointer.
uint64_t PathEvaluator::converted_address(uint64_t address, const Type& from, const Type& to) {
  if (address == 0 || from.as_record() == nullptr || to.as_record() == nullptr) return address;
  if (const std::optional<Lvalue> base = as_base({.type = &from, .address = address}, to))
    return *base->address;
  std::optional<uint64_t> offset;
  walk_parts({&to}, [&](Trail trail) {
    const Member* member = trail.back().member;
    if (member != nullptr && !member->is_base()) return Selection::none();
    if (member != nullptr && !offset && same_class(class_of(*member), from.bare()))
      offset = trail.back().offset.floor_bytes();
    return Selection{.element_count = 0};
  });
  return address - offset.value_or(0);
}

Lvalue PathEvaluator::cast(const Lvalue& value, const VariablePath::Step& step) {
  const bool is_reference = step.text.ends_with('&');
  const Type& to = type_spelled(step.text.substr(0, step.text.find_last_not_of('&') + 1));
  const Type& from = value.type->bare();
  const bool may_move = step.kind == PathKind::kCast;
  if (is_reference || (to.as_record() != nullptr && from.record)) {
    if (!value.address) leave_to_debugger();
    return {.type = &to,
            .address = may_move ? converted_address(*value.address, from, to) : *value.address};
  }
  const bool decays = from.kind == Kind::kArray && value.address;
  if ((!to.is_pointer() && !to.is_whole_number()) ||
      (!from.is_pointer() && !from.is_whole_number() && !decays) || to.size > sizeof(uint64_t))
    leave_to_debugger();
  uint64_t number = decays ? *value.address : number_in(value);
  if (may_move && from.pointee && to.bare().pointee)
    number = converted_address(number, *from.pointee(), *to.bare().pointee());
  return lvalue_of_number(to, to.is(Kind::kBool) ? static_cast<uint64_t>(number != 0) : number);
}

}  // namespace padlens
