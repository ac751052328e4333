#include "verbs/show/frame.h"

#include "support/error.h"
#include "value/residue.h"
#include "value/value_text.h"
#include "verbs/expressions.h"

namespace padlens {
namespace {

// Notes the first member that has a flaw. Of an array only the start is looked at, as the rest is
// often not in use.
void find_flawed_member(const Object& object, FrameReport::Local& local) {
  ValueText values(object);
  walk_parts({object.type}, [&](Trail trail) {
    const Type& type = trail.back().type->bare();
    if (local.flaw != Flaw::kNone || (type.record && type.record->is_union()))
      return Selection::none();
    if (!type.is_pointer() && library_kind(type) == LibraryKind::kOther)
      return is_library_internal(type) ? Selection::none() : Selection{.element_count = 1};
    local.flaw = values.describe(trail).flaw;
    if (local.flaw != Flaw::kNone)
      local.flawed_member = type.is_vtable_pointer ? "vtable pointer" : path_of(trail);
    return Selection::none();
  });
}

std::optional<FrameReport::Local> survey_local(Context& context, const std::string& name,
                                               bool is_set) {
  std::optional<Object> object = record_or_pointer_named(context, name);
  if (!object) return std::nullopt;
  const Part whole{object->type};
  const bool is_pointer = whole.type->is_pointer();
  if (!is_set && is_pointer) return std::nullopt;
  const Description value =
      is_set && (is_pointer || library_kind(*whole.type) != LibraryKind::kOther)
          ? ValueText(*object).describe({&whole, 1})
          : Description();
  if (value.flaw != Flaw::kNone || (is_pointer && value.points_to == Place::kNull))
    return FrameReport::Local{.name = name,
                              .type = whole.type,
                              .value = value.text.value_or(""),
                              .points_to = value.points_to,
                              .flaw = value.flaw};
  if (is_set && library_kind(*whole.type) != LibraryKind::kSmartPointer)
    object = object_meant_by(context, std::move(*object));
  if (!object->type->innermost().record) return std::nullopt;

  Coverage coverage;
  FrameReport::Local local{.name = (is_pointer ? "*" : "") + name,
                           .type = object->type,
                           .padding = tally_padding(*object, {{}, object->type->bits()}, coverage)};
  if (!is_set) return local;
  // A reference is no pointer by now, but may be as dangling.
  if (object->address && context.space().verdict_on(*object->address) == Place::kFreed)
    local.flaw = Flaw::kFreed;
  find_flawed_member(*object, local);
  return local;
}

}  // namespace

FrameReport survey_frame(Context& context) {
  context.need_process("The frame");
  FrameReport report;
  const std::vector<std::string> names = context.host.local_names();
  if (names.empty() && context.program.module(0).info) context.need_debug_info();
  const std::optional<uint64_t> pc = context.host.pc();
  const Module* module = pc ? context.program.module_at(*pc) : nullptr;
  const std::vector<std::string> unset =
      module != nullptr && module->has_types()
          ? module->variables().locals_yet_to_come(*pc - module->bias.value_or(0))
          : std::vector<std::string>();
  for (const std::string& name : names) {
    try {
      if (auto local = survey_local(context, name, !std::ranges::contains(unset, name)))
        report.locals.push_back(std::move(*local));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is optimised out, or its type is
                              // incomplete.
    }
  }
  return report;
}

}  // namespace padlens
