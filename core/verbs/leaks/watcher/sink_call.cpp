#include "verbs/leaks/watcher/sink_call.h"

namespace padlens {
namespace {

constexpr size_t kFramesSearched = 8;
constexpr size_t kMostObjects = 400;

uint64_t stack_pointer_of(const Frame& frame) {
  const auto found = frame.registers.find(protocol::kStackPointer);
  return found != frame.registers.end() ? found->second : 0;
}

bool is_worth_a_look(const Type& type) {
  return type.size != 0 && (type.innermost().record || type.is(Kind::kArray) || !type.is_dense()) &&
         !type.is(Kind::kOpaque);
}

}  // namespace

Scene::Scene(Program& program, const Instrumenter& instrumenter, const FileDescriptor& memory,
             std::vector<Frame> frames)
    : program_(program), instrumenter_(instrumenter), memory_(memory), frames_(std::move(frames)) {
  for (size_t i = 0; i + 1 < frames_.size(); ++i) frames_[i].cfa = stack_pointer_of(frames_[i + 1]);
}

std::vector<uint8_t> Scene::read(uint64_t address, size_t size) const {
  std::vector<uint8_t> bytes(size);
  bytes.resize(read_at(memory_, address, bytes));
  return bytes;
}

std::optional<uint64_t> Scene::pointer_at(uint64_t address) const {
  const std::vector<uint8_t> bytes = read(address, sizeof address);
  return bytes.size() == sizeof address
             ? std::optional(static_cast<uint64_t>(read_unsigned(bytes, ByteOrder::kLittle)))
             : std::nullopt;
}

bool Scene::is_on_stack(uint64_t address) const {
  return !frames_.empty() && address + protocol::kRedZone >= stack_pointer_of(frames_.front()) &&
         address < stack_pointer_of(frames_.back());
}

std::string Scene::storage_of(uint64_t address) const {
  return is_on_stack(address)                     ? "stack"
         : program_.module_at(address) != nullptr ? "global"
                                                  : "heap";
}

std::pair<const Frame*, Module*> Scene::frame_holding(uint64_t address) const {
  const auto frame = std::ranges::find_if(
      frames_, [&](const Frame& candidate) { return address < candidate.cfa.value_or(0); });
  if (frame == frames_.end()) return {};
  return {&*frame, program_.module_at(frame->pc)};
}

std::string Scene::function_holding(uint64_t address) const {
  const auto [frame, module] = frame_holding(address);
  const Symbol* symbol =
      module != nullptr ? module->info->symbol_at(frame->pc - module->bias.value_or(0)) : nullptr;
  return symbol != nullptr ? demangled(symbol->name) : "";
}

std::optional<uint32_t> Scene::phase_at(uint64_t address) const {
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
void Scene::follow(const LiveObject& object, unsigned hops, std::vector<LiveObject>& found) const {
  constexpr size_t kMostMembers = 64;
  const Type& type = object.type->bare();
  if (found.size() >= kMostObjects || hops == 0) return;
  if (type.pointee && is_worth_a_look(*type.pointee())) {
    const LiveObject target{type.pointee(),
                            object.address ? pointer_at(*object.address) : std::nullopt,
                            object.variable, object.function, true};
    if (target.address == 0) return;
    found.push_back(target);
    follow(target, hops - 1, found);
  } else if (type.record && !type.record->is_union() &&
             type.record->members.size() <= kMostMembers) {
    const bool is_library = type.name.starts_with("std::");
    for (const Member& member : type.record->members) {
      const std::string name =
          is_library || !member.is_field()
              ? object.variable
              : object.variable + (object.is_pointee ? "->" : ".") + member.name;
      const std::optional<uint64_t> address =
          object.address ? std::optional(*object.address + member.offset.floor_bytes())
                         : std::nullopt;
      follow({member.type, address, name, object.function}, hops, found);
    }
  }
}

std::vector<LiveObject> Scene::objects_near(uint64_t buffer) const {
  std::vector<LiveObject> found;
  if (Module* module = program_.module_at(buffer); module != nullptr && module->has_types()) {
    const uint64_t bias = module->bias.value_or(0);
    const Symbol* symbol = module->info->symbol_at(buffer - bias);
    const std::string name = symbol != nullptr ? demangled(symbol->name) : "";
    for (const Variable& global : name.empty()
                                      ? std::vector<Variable>()
                                      : module->info->find_globals(NameQuery(name), std::nullopt)) {
      if (global.address.value_or(symbol->address) == symbol->address)
        found.push_back({global.type, symbol->address + bias, name});
    }
  }
  for (size_t depth = 0; Frame frame : frames_) {
    const bool owns_buffer = buffer >= stack_pointer_of(frame) && buffer < frame.cfa.value_or(0);
    Module* module =
        depth++ < kFramesSearched || owns_buffer ? program_.module_at(frame.pc) : nullptr;
    if (module == nullptr || is_system_library(module->image.path) || !module->has_types())
      continue;
    frame.pc -= module->bias.value_or(0);
    const size_t known = found.size();
    for (const Variable& local : module->info->locals(frame, module->bias.value_or(0))) {
      const LiveObject object{local.type, local.address, local.name, local.function};
      if (local.address && is_worth_a_look(*local.type)) found.push_back(object);
      const Type& type = local.type->bare();
      if (type.is_flexible) {
        found.push_back({type.element,
                         local.address_slot ? pointer_at(*local.address_slot) : local.address,
                         local.name, local.function, true});
      } else if (local.value && type.pointee && is_worth_a_look(*type.pointee())) {
        const LiveObject target{type.pointee(), local.value, local.name, local.function, true};
        found.push_back(target);
        follow(target, 1, found);
      } else {
        follow(object, 2, found);
      }
    }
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

std::vector<CallSite> Scene::backtrace() const {
  std::vector<CallSite> calls;
  for (const Frame& frame : frames_) {
    Module* module = program_.module_at(frame.pc);
    if (module == nullptr) continue;
    CallSite call;
    call.function = std::filesystem::path(module->image.path).filename();
    call.is_system = is_system_library(module->image.path);
    // A system library's debug info would take longer to inflate than the whole run.
    if (!call.is_system) {
      const uint64_t pc = frame.pc - module->bias.value_or(0);
      if (const Symbol* symbol = module->info->symbol_at(pc))
        call.function = demangled(symbol->name);
      if (module->has_types()) call.place = module->info->line_at(pc);
      call.is_system = call.place.file.starts_with("/usr/");
    }
    calls.push_back(call);
    if (call.function == "main") break;
  }
  return calls;
}

}  // namespace padlens
