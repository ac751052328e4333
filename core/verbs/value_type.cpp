// A debugger's own types are not exact enough to lay out, so its value only shows the way to ours.
// A variable has its own entry in the debug info. For any other expression, the debugger's sketch
// of the type is matched against the entries of that name.
#include "verbs/value_type.h"

#include "abi/targets.h"
#include "support/error.h"
#include "support/limits.h"

namespace padlens {
namespace {

bool agrees(const Type& type, const TypeSketch& sketch) {
  const Type& bare = type.bare();
  if (sketch.kind == Kind::kPointer) {
    return bare.kind == Kind::kPointer && bare.pointee &&
           (!sketch.inner || sketch.inner->kind != Kind::kRecord ||
            agrees(*bare.pointee(), *sketch.inner));
  }
  if (sketch.kind == Kind::kArray) return bare.kind == Kind::kArray;
  if (sketch.kind != Kind::kRecord) return bare.size == sketch.size || bare.kind == Kind::kOpaque;
  return (bare.record || bare.kind == Kind::kOpaque) &&
         (sketch.name.empty() || bare.is_anonymous ||
          leaf_name(bare.name) == leaf_name(sketch.name));
}

class TypeResolver {
 public:
  explicit TypeResolver(Context& context)
      : context_(context), program_(context.program), pc_(context.host.pc()) {}

  // A variable's own DIE leads to the very type, even among namesakes that debuggers merge.
  ValueType by_name(const std::string& name, const Value& value) {
    const std::optional<Variable> variable =
        NameQuery(name).could_be_type() ? find_variable(name) : std::nullopt;
    if (!variable) return {};
    const bool is_reference =
        variable->type->is(Kind::kReference) && variable->type->bare().pointee;
    const Type* type = is_reference ? variable->type->bare().pointee() : variable->type;
    if (!agrees(*type, value.type)) return {};
    if (type->bare().is_flexible && context_.host.knows_lengths_of_variable_arrays()) return {};
    if (type->bare().is_flexible)
      type = &with_lengths(*type, lengths_of_local(name, value), context_.arena);
    return {type, is_reference ? std::vector<BitRange>() : variable->optimised_out};
  }

  const Type* by_sketch(const TypeSketch& sketch) {
    const Type* type = bare_by_sketch(sketch);
    if (type == nullptr || sketch.alias.empty()) return type;
    Type alias = draft_alias(sketch.alias, *type);
    alias.is_typedef = true;
    return context_.arena.add(std::move(alias));
  }

 private:
  // Of a variable-length array. The selected frame is at the pc and has it at the debugger's
  // address. Several may be so if that address is lost, and they must then agree.
  std::vector<uint64_t> lengths_of_local(const std::string& name, const Value& value) {
    const Module* module = pc_ ? program_.module_at(*pc_) : nullptr;
    if (module == nullptr || !module->has_types() || !context_.host.has_local(name)) return {};
    const auto read = [&](uint64_t address, std::span<uint8_t> out) {
      return context_.space().memory().read(address, out);
    };
    std::set<std::vector<uint64_t>> found;
    for (const ThreadStack& stack : context_.host.stacks(limits::kCensusFrames)) {
      for (const Frame& frame : stack.frames) {
        if (frame.pc != pc_) continue;
        for (Variable& local : module->variables().locals(
                 {.frame = frame, .bias = *module->bias, .read = read}, name)) {
          if (local.address == value.address) found.insert(std::move(local.lengths));
        }
      }
    }
    return found.size() == 1 ? *found.begin() : std::vector<uint64_t>();
  }

  std::optional<Variable> find_variable(const std::string& name) {
    Module* in_scope = pc_ ? program_.module_at(*pc_) : nullptr;
    if (in_scope != nullptr && in_scope->has_types()) {
      const Frame frame{.pc = *pc_};
      std::vector<Variable> locals =
          in_scope->variables().locals({.frame = frame, .bias = *in_scope->bias}, name);
      if (!locals.empty()) return std::move(locals.front());
    }
    if (context_.host.has_local(name)) return std::nullopt;
    std::vector<Variable> globals;
    program_.search(pc_, [&](Module& module) {
      globals = module.variables().find_globals(NameQuery(name), module.file_address(pc_));
      return !globals.empty();
    });
    const auto is_like_first = [&](const Variable& other) {
      return other.type->signature == globals[0].type->signature;
    };
    return !globals.empty() && std::ranges::all_of(globals, is_like_first)
               ? std::optional(globals[0])
               : std::nullopt;
  }

  const Type* bare_by_sketch(const TypeSketch& sketch) {
    if (sketch.kind == Kind::kRecord || sketch.kind == Kind::kEnum) {
      const Type* found = nullptr;
      program_.search(pc_, [&](Module& module) {
        found = module.types().find_sketched(sketch, module.file_address(pc_));
        return found != nullptr;
      });
      if (found != nullptr || sketch.kind == Kind::kRecord) return found;
    }
    const Target& target = program_.module(0).file().target();
    const Type* inner = sketch.inner ? by_sketch(*sketch.inner) : nullptr;
    if (sketch.inner && inner == nullptr && sketch.inner->size != 0) return nullptr;
    if (sketch.kind == Kind::kArray)
      return inner != nullptr ? context_.arena.array_of(*inner, sketch.count) : nullptr;
    if (sketch.kind == Kind::kPointer) {
      if (inner == nullptr && sketch.inner) {
        inner = context_.arena.opaque(
            sketch.inner->name,
            sketch.inner->name + " is incomplete in the debug info; build its definition with -g",
            target);
      }
      return context_.arena.pointer(
          sketch.name, target,
          inner != nullptr ? [inner] { return inner; } : std::function<const Type*()>());
    }
    if (sketch.kind == Kind::kOpaque)
      return context_.arena.opaque(sketch.name, sketch.name + " has no layout", target);
    Type scalar{.kind = sketch.kind,
                .name = sketch.name,
                .target = &target,
                .size = sketch.size,
                .is_signed = sketch.is_signed};
    if (sketch.kind == Kind::kFloat)
      scalar.float_format = float_format_of(sketch.name, sketch.size, target);
    if (sketch.kind == Kind::kComplex) {
      scalar.element = inner;
      scalar.count = 2;
    }
    set_natural_alignment(scalar);
    return context_.arena.add(std::move(scalar));
  }

  Context& context_;
  Program& program_;
  std::optional<uint64_t> pc_;
};

}  // namespace

const Type& with_lengths(const Type& type, std::span<const uint64_t> lengths, TypeArena& arena) {
  if (lengths.empty() || !type.is(Kind::kArray)) return type;
  return *arena.array_of(with_lengths(*type.bare().element, lengths.subspan(1), arena),
                         lengths.front());
}

ValueType type_of_value(Context& context, const Value& value, std::string_view expression) {
  const std::string& source = context.options[option::kTypesFrom];
  const bool has_reader = context.program.module_count() > 0 && context.program.module(0).info;
  if (source != "lldb" && has_reader) {
    TypeResolver resolver(context);
    if (ValueType found = resolver.by_name(std::string(expression), value); found.type != nullptr)
      return found;
    context.distrust_debugger_if_mismatched(value.address);
    if (const Type* type = resolver.by_sketch(value.detailed_type())) return {type};
  }
  context.distrust_debugger_if_mismatched(value.address);
  if (source != "dwarf" && value.native_type) return {value.native_type()};
  context.need_debug_info();
  const TypeSketch& record = value.type.inner ? *value.type.inner : value.type;
  fail("the type of '{}', {}, is not in the debug info, or several types there fit it.{}",
       expression, record.name.empty() ? "which has no name" : record.name,
       context.note_on_missing_libraries());
}

}  // namespace padlens
