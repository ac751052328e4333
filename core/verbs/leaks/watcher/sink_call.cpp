#include "verbs/leaks/watcher/sink_call.h"

#include "value/stdlib/names.h"

namespace padlens {
namespace {

// A buffer is nearly always named within a few calls of its sink. Both limits bound the time that
// the program waits for an answer.
constexpr size_t kFramesSearched = 8;
constexpr size_t kMostObjects = 400;

uint64_t stack_pointer_of(const Frame& frame) {
  return frame.register_value(protocol::kStackPointer).value_or(0);
}

bool is_worth_a_look(const Type& type) {
  return type.size != 0 && (type.innermost().record || type.is(Kind::kArray) || !type.is_dense()) &&
         !type.is(Kind::kOpaque);
}

}  // namespace

LiveObject part_of(const LiveObject& whole, Trail trail) {
  if (trail.size() == 1) return whole;
  LiveObject part{
      .type = trail.back().type, .variable = whole.variable, .function = whole.function};
  if (whole.address) part.address = *whole.address + trail.back().offset.floor_bytes();
  for (size_t i = 1; i < trail.size(); ++i) {
    const Member& member = *trail[i].member;
    if (member.is_field() && !member.name.empty() &&
        !is_library_name(trail[i - 1].type->bare().name))
      part.variable +=
          (whole.is_pointee && part.variable == whole.variable ? "->" : ".") + member.name;
  }
  return part;
}

SinkCall::SinkCall(Program& program, const Instrumenter& instrumenter, Memory& memory,
                   std::vector<Frame> frames)
    : program_(program), instrumenter_(instrumenter), memory_(memory), frames_(std::move(frames)) {}

bool SinkCall::is_on_stack(uint64_t address) const {
  return !frames_.empty() && address + protocol::kRedZone >= stack_pointer_of(frames_.front()) &&
         address < stack_pointer_of(frames_.back());
}

Storage SinkCall::storage_of(uint64_t address) const {
  if (is_on_stack(address)) return Storage::kStack;
  return program_.module_at(address) != nullptr ? Storage::kGlobal : Storage::kHeap;
}

std::pair<const Frame*, Module*> SinkCall::frame_holding(uint64_t address) const {
  const auto frame = std::ranges::find_if(
      frames_, [&](const Frame& candidate) { return address < candidate.cfa.value_or(0); });
  if (frame == frames_.end()) return {};
  return {&*frame, program_.module_at(frame->pc)};
}

std::string SinkCall::function_holding(uint64_t address) const {
  const auto [frame, module] = frame_holding(address);
  const Symbol* symbol =
      module != nullptr ? module->file().symbol_at(frame->pc - module->bias.value_or(0)) : nullptr;
  return symbol != nullptr ? demangled(symbol->name) : "";
}

std::optional<uint32_t> SinkCall::phase_at(uint64_t address) const {
  if (!is_on_stack(address))
    return program_.module_at(address) == nullptr
               ? std::optional<uint32_t>(address % protocol::kHeapPeriod)
               : std::nullopt;
  const auto [frame, module] = frame_holding(address);
  const Instrumenter::Frame* poisoned =
      module != nullptr
          ? instrumenter_.frame_of(*module->info, frame->pc - module->bias.value_or(0))
          : nullptr;
  if (poisoned == nullptr) return std::nullopt;
  const uint64_t cfa = frame->cfa.value_or(0);
  const uint64_t top = poisoned->realignment ? poisoned->realignment->top_of_frame(cfa) : cfa;
  return poisoned->poison.phase_at(top - address);
}

// A buffer may be behind a pointer in a record, as a vector's elements are.
void SinkCall::follow_pointers(const LiveObject& object, unsigned hops,
                               std::vector<LiveObject>& found) const {
  constexpr size_t kMostMembers = 64;
  if (hops == 0) return;
  walk_parts({object.type}, [&](Trail trail) {
    const Type& type = trail.back().type->bare();
    if (found.size() >= kMostObjects) return Selection::none();
    if (type.pointee && is_worth_a_look(*type.pointee())) {
      const LiveObject pointer = part_of(object, trail);
      const LiveObject target{
          .type = type.pointee(),
          .address = pointer.address ? memory_.read_word(*pointer.address) : std::nullopt,
          .variable = pointer.variable,
          .function = object.function,
          .is_pointee = true};
      if (target.address == 0) return Selection::none();
      found.push_back(target);
      follow_pointers(target, hops - 1, found);
    }
    const bool is_searched =
        type.record && !type.record->is_union() && type.record->members.size() <= kMostMembers;
    return is_searched ? Selection() : Selection::none();
  });
}

void SinkCall::add_locals(const Frame& frame, const Module& module,
                          std::vector<LiveObject>& found) const {
  const auto read = [&](uint64_t address, std::span<uint8_t> out) {
    return memory_.read(address, out);
  };
  for (const Variable& local :
       module.variables().locals({.frame = frame, .bias = *module.bias, .read = read}, "")) {
    LiveObject object{.type = local.type,
                      .address = local.address,
                      .variable = local.name,
                      .function = local.function};
    if (local.address && is_worth_a_look(*local.type)) found.push_back(object);
    const Type& type = local.type->bare();
    if (type.is_flexible) {
      object.type = type.element;
      object.is_pointee = true;
      found.push_back(object);
    } else if (local.word() && type.pointee && is_worth_a_look(*type.pointee())) {
      object.type = type.pointee();
      object.address = local.word();
      object.is_pointee = true;
      found.push_back(object);
      follow_pointers(object, 1, found);
    } else {
      follow_pointers(object, 2, found);
    }
  }
}

std::vector<LiveObject> SinkCall::objects_near(uint64_t buffer) const {
  std::vector<LiveObject> found;
  if (Module* module = program_.module_at(buffer); module != nullptr && module->has_types()) {
    const uint64_t bias = module->bias.value_or(0);
    const Symbol* symbol = module->file().symbol_at(buffer - bias);
    const std::string name = symbol != nullptr ? demangled(symbol->name) : "";
    std::vector<Variable> globals;
    if (!name.empty()) globals = module->variables().find_globals(NameQuery(name), std::nullopt);
    for (const Variable& global : globals) {
      if (global.address.value_or(symbol->address) == symbol->address)
        found.push_back({global.type, symbol->address + bias, name});
    }
  }
  for (size_t depth = 0; const Frame& frame : frames_) {
    const bool owns_buffer = buffer >= stack_pointer_of(frame) && buffer < frame.cfa.value_or(0);
    Module* module =
        depth++ < kFramesSearched || owns_buffer ? program_.module_at(frame.pc) : nullptr;
    if (module == nullptr || module->is_system() || !module->has_types()) continue;
    const size_t known = found.size();
    add_locals(frame, *module, found);
    // A pointer that is optimised out may be to anything but the frame of a later call.
    if (is_on_stack(buffer) && buffer < stack_pointer_of(frame)) {
      const auto lost =
          std::ranges::remove(found.begin() + static_cast<ptrdiff_t>(known), found.end(),
                              std::optional<uint64_t>(), &LiveObject::address);
      found.erase(lost.begin(), lost.end());
    }
  }
  return found;
}

std::vector<CallSite> SinkCall::backtrace() const {
  std::vector<CallSite> calls;
  for (const Frame& frame : frames_) {
    Module* module = program_.module_at(frame.pc);
    if (module == nullptr) continue;
    CallSite call;
    call.function = std::filesystem::path(module->image.path).filename();
    call.is_system = module->is_system();
    // A system library's debug info would take longer to inflate than the whole run.
    if (!call.is_system) {
      const uint64_t pc = frame.pc - module->bias.value_or(0);
      if (const Symbol* symbol = module->file().symbol_at(pc))
        call.function = demangled(symbol->name);
      if (module->has_types()) call.place = module->variables().line_at(pc);
      call.is_system = is_system_path(call.place.file);
    }
    calls.push_back(call);
    if (call.function == "main") break;
  }
  return calls;
}

}  // namespace padlens
