#include "leaks/instrumenter.h"

#include <fmt/format.h>

namespace padlens {
namespace {

constexpr uint64_t kPage = 4096;

bool holds_record(const FrameSlot& slot) {
  const Type& inner = slot.type->innermost();
  return inner.record || !inner.is_dense();
}

bool is_as_in_file(const StubJob& job, uint64_t bias, const FileDescriptor& memory) {
  const Patch& patch = job.shape.patch;
  std::vector<uint8_t> live(patch.size);
  read_at(memory, job.function + bias + patch.offset, live);
  return std::ranges::equal(live, job.code.subspan(patch.offset, patch.size));
}

bool has_jump(const StubJob& job, uint64_t bias, const FileDescriptor& memory) {
  std::array<uint8_t, 1> first{};
  read_at(memory, job.function + bias + job.shape.patch.offset, first);
  constexpr uint8_t kBreakpoint = 0xcc;
  return first[0] != job.code[job.shape.patch.offset] && first[0] != kBreakpoint;
}

// The nearest free room below the module, so that 32-bit jumps reach.
std::optional<uint64_t> claim_room(std::vector<Region>& regions, uint64_t module_start,
                                   uint64_t size) {
  constexpr uint64_t kReach = 1 << 30;
  constexpr uint64_t kLowest = 64 << 10;
  for (auto above = std::ranges::upper_bound(
           regions, module_start, {}, [](const Region& region) { return region.range.begin; });
       above-- != regions.begin();) {
    const uint64_t floor = above == regions.begin() ? kLowest : above[-1].range.end;
    const uint64_t top = above->range.begin;
    if (module_start - top > kReach) break;
    if (top < floor + size) continue;
    regions.insert(above, Region{.range = {top - size, top}});
    return top - size;
  }
  return std::nullopt;
}

std::string some_of(const std::set<std::string>& names) {
  constexpr size_t kListed = 4;
  return first_few(std::vector(names.begin(), names.end()), kListed);
}

}  // namespace

std::optional<uint32_t> Instrumenter::sink_code_for(const Symbol& function) {
  for (unsigned number = 0; number < sinks_.size(); ++number) {
    const NamedSink& sink = sinks_[number];
    if (function.name.find(leaf_name(sink.function)) == std::string_view::npos) continue;
    // A copy that the compiler specialised may take other arguments.
    const bool is_copy = function.name.find('.') != std::string_view::npos;
    const std::string name = demangled(function.name.substr(0, function.name.find('.')));
    const size_t parameters = name.find('(', name.starts_with("(anonymous") ? 1 : 0);
    if (name != sink.function && !NameQuery(sink.function).distance(name.substr(0, parameters)))
      continue;
    if (!is_copy)
      return protocol::named_sink_code(number, sink.buffer_argument - 1, sink.length_argument - 1);
    skipped_functions_.emplace(function.name);
  }
  return std::nullopt;
}

void Instrumenter::plan_function(Module& module, const Symbol& function, bool poisons, Plan& plan) {
  DebugInfo& info = *module.info;
  StubJob job{.function = function.address,
              .code = info.constant_bytes_at(function.address),
              .named_sink_code = sink_code_for(function)};
  // The cold part of a function is jumped to, with the frame already in use.
  poisons = poisons && function.name.find(".cold") == std::string_view::npos &&
            info.is_compiled_code(function.address);
  if ((!poisons && !job.named_sink_code) || job.code.size() < function.size) return;
  job.code = job.code.first(function.size);
  job.shape = analyse_function(job.code, job.named_sink_code.has_value());
  Frame frame{&info, &function};
  // Unoptimised code also copies records whose address it never takes.
  poisons =
      poisons && job.shape.frame_size > 8 &&
      (job.shape.passes_locals_on || (job.shape.has_frame_pointer && !slots_of(frame).empty()));
  if (!poisons && !job.named_sink_code) return;
  if (job.shape.patch.size == 0) {
    skipped_functions_.insert(demangled(function.name));
    return;
  }
  if (poisons) {
    if (job.shape.frame_size == protocol::kFramePoisonCap)
      capped_functions_.insert(demangled(function.name));
    job.frame = frame.poison = poison_.allocate(job.shape.frame_size);
    by_function_[&function] = &frames_.emplace_back(std::move(frame));
  }
  if (job.named_sink_code) watched_sinks_.insert(sinks_[*job.named_sink_code >> 8].function);
  plan.jobs.push_back(job);
}

const Instrumenter::Plan& Instrumenter::plan_for(Module& module) {
  const auto [entry, is_new] = plans_.try_emplace(module.info.get(), Plan{module.info});
  if (!is_new) return entry->second;
  const std::string& path = module.image.path;
  const bool is_foreign = is_system_library(path) || path.ends_with("libpadlens-runtime.so");
  const bool poisons = !is_foreign && module.has_types();
  if (!poisons && !is_foreign) modules_without_frames_.insert(path);
  if (!poisons && sinks_.empty()) return entry->second;
  const std::vector<Symbol>& symbols = module.info->symbols();
  for (size_t i = 0; i < symbols.size(); ++i) {
    // Of several names for one address only the last is used, unless another names a sink.
    const bool has_alias = i + 1 < symbols.size() && symbols[i + 1].address == symbols[i].address;
    const bool is_planned =
        !entry->second.jobs.empty() && entry->second.jobs.back().function == symbols[i].address;
    if (symbols[i].is_function && !is_planned && (!has_alias || sink_code_for(symbols[i])))
      plan_function(module, symbols[i], poisons, entry->second);
  }
  return entry->second;
}

protocol::StubAreas Instrumenter::prepare(Program& program, const FileDescriptor& memory,
                                          std::vector<Region> regions) {
  protocol::StubAreas areas{};
  pending_.clear();
  for (size_t i = 0; i < program.module_count(); ++i) {
    Module& module = program.module(i);
    if (!module.info || !module.bias) continue;
    const Plan& plan = plan_for(module);
    const uint64_t bias = *module.bias;
    if (plan.jobs.empty() || std::ranges::any_of(plan.jobs, [&](const StubJob& job) {
          return has_jump(job, bias, memory);
        }))
      continue;
    const uint64_t size = round_up(plan.jobs.size() * kLargestStub, kPage);
    const std::optional<uint64_t> room =
        claim_room(regions, module.info->extent().begin + bias, size);
    if (!room || pending_.size() == areas.size()) {
      modules_without_frames_.insert(module.image.path);
      continue;
    }
    areas.at(pending_.size()) = {*room, size};
    pending_.emplace_back(&plan, bias);
  }
  return areas;
}

void Instrumenter::install(const protocol::StubAreas& areas, const protocol::Question& process,
                           const FileDescriptor& memory) {
  const auto write = [&](uint64_t address, ByteView bytes) {
    return pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
           std::ssize(bytes);
  };
  for (size_t i = 0; const auto& [plan, bias] : pending_) {
    const protocol::StubArea& area = areas.at(i++);
    std::vector<uint8_t> stubs;
    std::vector<std::pair<uint64_t, std::vector<uint8_t>>> jumps;
    for (StubJob job : plan->jobs) {
      // A debugger has a breakpoint there.
      if (!is_as_in_file(job, bias, memory)) {
        skipped_functions_.insert(demangled(plan->info->symbol_at(job.function)->name));
        continue;
      }
      job.function += bias;
      jumps.emplace_back(job.function + job.shape.patch.offset,
                         assemble_stub(job, poison_, process, area.address, stubs));
    }
    if (stubs.size() > area.size || !write(area.address, stubs)) {
      modules_without_frames_.insert(plan->info->path());
      continue;
    }
    for (const auto& [address, jump] : jumps) write(address, jump);
  }
}

const Instrumenter::Frame* Instrumenter::frame_of(DebugInfo& info, uint64_t pc) const {
  const auto found = by_function_.find(info.symbol_at(pc));
  return found != by_function_.end() ? found->second : nullptr;
}

const std::vector<FrameSlot>& Instrumenter::slots_of(const Frame& frame) {
  if (!frame.slots) {
    // Past the prologue the frame has its full size; the start of the function has no frame yet.
    const uint64_t size = frame.function->size;
    for (const uint64_t into : {size / 2, size / 4, size * 3 / 4}) {
      if (!frame.slots || frame.slots->empty())
        frame.slots = frame.info->frame_slots(frame.function->address + into);
    }
    std::erase_if(*frame.slots, std::not_fn(holds_record));
  }
  return *frame.slots;
}

std::vector<Instrumenter::Local> Instrumenter::locals_with_phase(int64_t phase) const {
  std::vector<Local> locals;
  for (const Frame& frame : frames_) {
    if (phase < frame.poison.phase || phase >= frame.poison.phase + frame.poison.size) continue;
    for (const FrameSlot& slot : slots_of(frame)) {
      const std::optional<uint32_t> start = frame.poison.phase_at(slot.below_cfa);
      if (start && static_cast<uint64_t>(phase - *start) < slot.type->size)
        locals.push_back({&slot, *start});
    }
  }
  return locals;
}

void Instrumenter::report(LeakReport& report) const {
  report.watched_functions = frames_.size();
  report.lacks_frames = !modules_without_frames_.empty();
  if (report.lacks_frames) {
    report.unwatched.push_back(
        fmt::format("the stack frames of {}: no debug info (build with -g), or no room for stubs",
                    some_of(modules_without_frames_)));
  }
  if (!skipped_functions_.empty()) {
    report.unwatched.push_back(
        fmt::format("{} whose entry cannot take a stub or has a breakpoint: {}",
                    counted(skipped_functions_.size(), "function"), some_of(skipped_functions_)));
  }
  if (!capped_functions_.empty())
    report.unwatched.push_back(fmt::format("frames past their top {} KiB, which is the cap: {}",
                                           protocol::kFramePoisonCap >> 10,
                                           some_of(capped_functions_)));
  for (const NamedSink& sink : sinks_) {
    if (!watched_sinks_.contains(sink.function)) {
      report.unwatched.push_back(fmt::format(
          "the sink {}: no such function was loaded; it may be inlined (try -fno-inline)",
          sink.function));
    }
  }
}

}  // namespace padlens
