#include "value/stdlib/states.h"

#include "model/variants.h"
#include "value/stdlib/containers.h"
#include "value/stdlib/short_names.h"

namespace padlens {
namespace {

std::optional<ChoiceState> optional_state(Part choice, Content& content) {
  const auto value = field_at(*choice.type, {"_M_payload._M_payload._M_value", "__val_"});
  const auto engaged =
      number_in(choice, field_at(*choice.type, {"_M_payload._M_engaged", "__engaged_"}), content);
  if (!value || !engaged) return std::nullopt;
  const Part held{&users_type(*value->type), choice.offset + value->offset};
  return ChoiceState{.storage = held.range(),
                     .active = *engaged == 1 ? std::optional(held) : std::nullopt,
                     .is_damaged = *engaged > 1};
}

std::optional<ChoiceState> variant_state(Part choice, Content& content) {
  std::optional<Member> level = field_at(*choice.type, {"_M_u", "__impl_.__data", "__impl.__data"});
  const auto index_field =
      field_at(*choice.type, {"_M_index", "__impl_.__index", "__impl.__index"});
  const auto index = number_in(choice, index_field, content);
  if (!level || !index_field || !index) return std::nullopt;
  ChoiceState state{{choice.offset + level->offset, level->size}, std::nullopt, true};
  const bool is_valueless =
      *index == UINT64_MAX >> (64 - std::clamp<uint64_t>(index_field->size.count(), 1, 64));
  state.is_damaged = !is_valueless &&
                     *index >= template_arguments(choice.type->bare().name).size() &&
                     choice.type->bare().name.ends_with('>');
  if (is_valueless || state.is_damaged) return state;
  // The alternatives are a chain of unions, all at one offset.
  for (uint64_t i = 0; level && i < *index; ++i)
    level = field_at(*level->type, {"_M_rest", "__tail"});
  const auto held =
      level ? field_at(*level->type, {"_M_first._M_storage", "__head.__value"}) : std::nullopt;
  if (!held) return std::nullopt;
  // Before C++20, libstdc++ keeps a class with a destructor in a buffer of bytes, which names it.
  const Record* buffer =
      leaf_name(held->type->bare().name) == "__aligned_membuf" ? held->type->as_record() : nullptr;
  const Type* type =
      buffer != nullptr && buffer->template_argument ? buffer->template_argument(0) : held->type;
  if (type == nullptr || type->size > held->type->size) return std::nullopt;
  state.active = Part{&users_type(*type), state.storage.offset + held->offset};
  return state;
}

std::optional<ChoiceState> enum_state(Part choice, Content& content) {
  const Record& record = *choice.type->as_record();
  ChoiceState state{.storage = {choice.offset, choice.type->bits()}, .is_one_of_several = true};
  __uint128_t tag = 0;
  if (record.tag) {
    state.tag = record.tag->range().moved_by(choice.offset);
    const std::optional<__uint128_t> bits =
        content.number(state.tag, record.tag->type->target->order);
    if (!bits) return std::nullopt;
    tag = record.tag->type->bare().is_signed ? sign_extended(*bits, state.tag.size) : *bits;
  }
  if (const Member* variant = variant_for(record, tag))
    state.active = Part{variant->type, choice.offset, variant};
  state.is_damaged = !state.active;
  return state;
}

}  // namespace

std::optional<uint64_t> number_in(Part part, const std::optional<Member>& field, Content& content) {
  if (!field) return std::nullopt;
  const auto number =
      content.number({part.offset + field->offset, field->size}, part.type->target->order);
  return number ? std::optional(static_cast<uint64_t>(*number)) : std::nullopt;
}

std::optional<ChoiceState> choice_state(Part choice, Content& content) {
  if (choice.type->has_variants()) return enum_state(choice, content);
  const std::string name = std_template(choice.type->bare().name);
  if (name == "std::optional") return optional_state(choice, content);
  return name == "std::variant" ? variant_state(choice, content) : std::nullopt;
}

std::optional<SmartPointerState> smart_pointer_state(Part pointer, Content& content,
                                                     Memory* memory) {
  const std::optional<Member> inside = library_kind(*pointer.type) == LibraryKind::kSmartPointer
                                           ? pointer_inside(*pointer.type)
                                           : std::nullopt;
  const std::optional<uint64_t> address = number_in(pointer, inside, content);
  if (!address) return std::nullopt;
  SmartPointerState state{.pointer = *inside,
                          .address = *address,
                          .is_weak = std_template(pointer.type->bare().name) == "std::weak_ptr"};
  const std::optional<Member> gnu_control = field_at(*pointer.type, {"_M_refcount._M_pi"});
  const uint64_t control =
      number_in(pointer, gnu_control ? gnu_control : field_at(*pointer.type, {"__cntrl_"}), content)
          .value_or(0);
  if (control == 0 || memory == nullptr) return state;
  state.owners = owners_of_shared(control, gnu_control ? Library::kGnu : Library::kLlvm, *memory);
  return state;
}

// The type of the callable is an argument of the template whose function or vtable is pointed to.
std::optional<Callable> callable_in(Part function, const Object& object) {
  const auto number = [&](std::string_view path) {
    return number_in(function, field_at(*function.type, {path}), *object.content);
  };
  const std::optional<uint64_t> manager = number("_M_manager");
  const std::optional<uint64_t> holder = manager ? manager : number("__f_.__f_");
  if (!holder) return std::nullopt;
  Callable callable{.is_empty = *holder == 0};
  if (callable.is_empty || object.space == nullptr) return callable;
  Memory& memory = object.space->memory();
  const std::optional<NamedAddress> symbol =
      object.space->symbol_at(manager ? number("_M_invoker").value_or(0) : memory.word(*holder));
  const std::vector<std::string_view> arguments =
      symbol ? template_arguments(symbol->symbol) : std::vector<std::string_view>();
  if (arguments.size() < 2) return callable;
  callable.type = arguments[manager ? 1 : 0];
  if (callable.type.contains("(*)") && callable.type.ends_with(')'))
    callable.function_address = manager ? number("_M_functor._M_unused._M_object")
                                        : memory.read_word(*holder + memory.word_size());
  return callable;
}

std::optional<LockState> lock_state(Part lock, Content& content) {
  const auto number = [&](std::initializer_list<std::string_view> paths) {
    return number_in(lock, field_at(*lock.type, paths), content);
  };
  // libc++ builds its timed and shared locks from a plain one, which only guards their own state.
  if (const auto depth = number({"__locked_", "__count_"}))
    return LockState{.is_locked = *depth != 0};
  if (const auto state = number({"__base_.__state_", "__base.__state_"})) {
    constexpr uint64_t kWriter = 1U << 31;
    return LockState{.is_locked = *state == kWriter, .readers = *state & ~kWriter};
  }
  // glibc counts the readers above three flags, of which the second says that a writer has it.
  if (const auto word =
          number({"_M_impl._M_rwlock.__data.__readers", "_M_rwlock.__data.__readers"})) {
    const uint64_t writer =
        number({"_M_impl._M_rwlock.__data.__cur_writer", "_M_rwlock.__data.__cur_writer"})
            .value_or(0);
    return LockState{
        .is_locked = writer != 0, .owner = writer, .readers = writer != 0 ? 0 : *word >> 3};
  }
  return number({"_M_mutex.__data.__lock", "__m_.__data.__lock"}).transform([&](uint64_t word) {
    return LockState{
        .is_locked = word != 0,
        .owner = number({"_M_mutex.__data.__owner", "__m_.__data.__owner"}).value_or(0)};
  });
}

std::optional<Part> wrapped_part(Part wrapper) {
  return field_at(*wrapper.type, {"_M_i", "_M_base._M_i", "_M_b._M_p", "_M_fp", "__a_.__a_value",
                                  "_M_pathname", "__pn_", "__r", "__rep_", "__d", "__d_"})
      .transform(
          [&](const Member& inner) { return Part{inner.type, wrapper.offset + inner.offset}; });
}

std::optional<std::pair<uint64_t, uint64_t>> period_of(const Type& duration) {
  const std::vector<std::string_view> arguments = template_arguments(duration.bare().name);
  const std::vector<std::string_view> ratio =
      arguments.size() == 2 ? template_arguments(arguments[1]) : std::vector<std::string_view>();
  if (ratio.size() != 2) return std::nullopt;
  const auto number = [](std::string_view text) {
    return parse_number(text.substr(0, text.find_first_of("lL"))).value_or(0);
  };
  const std::pair period(number(ratio[0]), number(ratio[1]));
  return period.first != 0 && period.second != 0 ? std::optional(period) : std::nullopt;
}

bool is_calendar_time(const Type& time_point) {
  const std::vector<std::string_view> arguments = template_arguments(time_point.bare().name);
  return !arguments.empty() && leaf_name(arguments.front()) == "system_clock";
}

}  // namespace padlens
