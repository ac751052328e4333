#include "verbs/leaks/watcher/sink_call.h"

#include "value/stdlib/names.h"
#include "verbs/leaks/watcher/sink_frames.h"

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

SinkCall::SinkCall(Executable& executable, Memory& memory, std::vector<Frame> frames)
    : executable_(executable),
      program_(executable.program()),
      instrumenter_(executable.instrumenter),
      memory_(memory),
      frames_(std::move(frames)) {}

std::optional<SinkCall::HeapBlock> SinkCall::block_at(uint64_t address) const {
  using protocol::kHintGranule;
  constexpr uint64_t kLongestSearch = 2 << 20;
  const uint64_t last = address / kHintGranule * kHintGranule;
  for (uint64_t at = last; !searched_.contains(at); at -= kHintGranule) {
    const ByteView entry = memory_.bytes(
        executable_.block_hints + (2 * (at / kHintGranule % protocol::kHintCount)), 2);
    const auto hint = static_cast<uint16_t>(read_unsigned(entry, ByteOrder::kLittle));
    if (hint == 0 && !entry.empty() && last - at < kLongestSearch) continue;
    const HeapBlock block{at + ((hint & protocol::kStartsHalfway) != 0 ? kHintGranule / 2 : 0),
                          static_cast<uint16_t>(hint & protocol::kMostSites)};
    block_ = executable_.sites.phase_of(block.site) ? std::optional(block) : std::nullopt;
    searched_ = {at, at};
    break;
  }
  searched_.end = std::max(searched_.end, last + 1);
  return block_;
}

LeakOrigin SinkCall::origin_of(int64_t phase, const Type* expected) const {
  const Poison::Window* window = executable_.poison.window_at(phase);
  return window != nullptr && window->site != 0 ? executable_.sites.origin_of(window->site)
                                                : instrumenter_.origin_of(phase, expected);
}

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
  if (!is_on_stack(address)) {
    const std::optional<HeapBlock> block =
        program_.module_at(address) == nullptr ? block_at(address) : std::nullopt;
    if (!block) return std::nullopt;
    return executable_.poison.ahead(executable_.sites.phase_of(block->site).value_or(0),
                                    static_cast<int64_t>(address - block->start));
  }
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
      if (target.address.value_or(0) == 0) return Selection::none();
      found.push_back(target);
      follow_pointers(target, hops - 1, found);
    }
    const bool is_searched =
        type.record && !type.record->is_union() && type.record->members.size() <= kMostMembers;
    return is_searched ? Selection() : Selection::none();
  });
}

void SinkCall::add_locals(const Frame& frame, const Module& module, bool owns_buffer,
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
    // A variable-length array has no size, and its address is often in a register that is lost.
    if (type.kind == Kind::kArray && type.size == 0 && (local.address || owns_buffer)) {
      object.type = type.element;
      object.is_pointee = true;
      found.push_back(object);
    } else if (local.word() && type.pointee && is_worth_a_look(*type.pointee())) {
      object.type = type.pointee();
      object.address = local.word();
      object.is_pointee = true;
      found.push_back(object);
      follow_pointers(object, 1, found);
    } else if (local.address) {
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
    add_locals(frame, *module, owns_buffer, found);
  }
  return found;
}

std::vector<CallSite> SinkCall::backtrace() const {
  std::vector<CallSite> calls;
  for (const Frame& frame : frames_) {
    const Module* module = program_.module_at(frame.pc);
    if (module == nullptr || is_runtime_module(*module)) continue;
    calls.append_range(calls_at(*module, frame.pc - module->bias.value_or(0)));
    if (calls.back().function == "main") break;
  }
  return calls;
}

}  // namespace padlens
