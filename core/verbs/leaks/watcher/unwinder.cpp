#include "verbs/leaks/watcher/unwinder.h"

#include <absl/container/node_hash_map.h>

#include <cstring>

namespace padlens {
namespace {

constexpr int kThread = 1;  // libdwfl wants a number for the one thread that it is shown.
constexpr int kReturnAddressColumn = 16;

// Call frame information is in the modules themselves, so no debug file is looked for.
const Dwfl_Callbacks kOwnFilesOnly = {.find_debuginfo = [](auto...) { return -1; }};

}  // namespace

struct Unwinder::Request {
  const protocol::BufferAtSink& sink;
  const FileDescriptor& memory;
  absl::node_hash_map<uint64_t, std::vector<uint8_t>> pages;
  Frame latest;
  size_t own_frames = 0;
  std::vector<Frame> frames;

  bool read_word(uint64_t address, Dwarf_Word* word) {
    constexpr uint64_t kPage = protocol::kPageSize;
    const uint64_t offset = address % kPage;
    const auto [page, is_new] = pages.try_emplace(address - offset, kPage + sizeof *word);
    if (is_new) page->second.resize(read_at(memory, page->first, page->second));
    if (offset + sizeof *word > page->second.size()) return false;
    std::memcpy(word, &page->second[offset], sizeof *word);
    return true;
  }

  bool set_registers(Dwfl_Thread* thread) const {
    const auto set = [&](unsigned number, const Dwarf_Word& value) {
      return dwfl_thread_state_registers(thread, static_cast<int>(number), 1, &value);
    };
    for (size_t i = 0; i < protocol::kSavedRegisters.size(); ++i)
      set(protocol::kSavedRegisters.at(i), sink.registers.saved.at(i));
    return set(protocol::kStackPointer, sink.registers.stack_pointer) &&
           set(kReturnAddressColumn, sink.registers.pc);
  }

  // Returns whether to go on.
  bool add(Dwfl_Frame* state) {
    constexpr size_t kMostOwnFrames = 16;
    Dwarf_Addr pc = 0;
    if (!dwfl_frame_pc(state, &pc, nullptr)) return false;
    latest.pc = pc - 1;
    // A register that libdw calls unknown keeps its value: it loses rbx where no frame saves it.
    for (const unsigned number : protocol::kSavedRegisters)
      dwfl_frame_reg(state, number, &latest.registers[number]);
    uint64_t& stack_pointer = latest.registers[protocol::kStackPointer];
    dwfl_frame_reg(state, protocol::kStackPointer, &stack_pointer);
    if (frames.empty() && (pc != sink.return_address || stack_pointer != sink.stack_pointer))
      return ++own_frames < kMostOwnFrames;
    frames.push_back(latest);
    return frames.size() < protocol::kMostFrames;
  }
};

Unwinder::Unwinder(Program& program)
    : program_(program), session_(dwfl_begin(&kOwnFilesOnly), &dwfl_end) {
  for (size_t i = 0; i < program.module_count(); ++i) {
    const Module& module = program.module(i);
    const char* path = module.image.path.c_str();
    if (module.bias) dwfl_report_elf(session_.get(), path, path, -1, *module.bias, true);
  }
  dwfl_report_end(session_.get(), nullptr, nullptr);
  static constexpr Dwfl_Thread_Callbacks kCallbacks = {
      .next_thread = [](Dwfl*, void*, void**) { return 0; },
      .get_thread =
          [](Dwfl*, pid_t, void* self, void** argument) {
            *argument = self;
            return true;
          },
      .memory_read =
          [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
            return static_cast<Unwinder*>(self)->request_->read_word(address, word);
          },
      .set_initial_registers =
          [](Dwfl_Thread* thread, void* self) {
            return static_cast<Unwinder*>(self)->request_->set_registers(thread);
          }};
  dwfl_attach_state(session_.get(), nullptr, kThread, &kCallbacks, this);
}

std::vector<Frame> Unwinder::frames_at(const protocol::BufferAtSink& sink,
                                       const FileDescriptor& memory) {
  Request request{.sink = sink, .memory = memory};
  request_ = &request;
  dwfl_getthread_frames(
      session_.get(), kThread,
      [](Dwfl_Frame* state, void* argument) -> int {
        return static_cast<Request*>(argument)->add(state) ? DWARF_CB_OK : DWARF_CB_ABORT;
      },
      &request);
  request_ = nullptr;
  return std::move(request.frames);
}

protocol::Path Unwinder::path_through(std::span<const Frame> frames, size_t depth) {
  protocol::Path path{};
  for (const Frame& frame : frames.first(std::min(depth, frames.size()))) {
    protocol::PathStep& step = path.steps.at(path.depth++);
    step.return_address = frame.pc + 1;
    Module* module = program_.module_at(frame.pc);
    if (module == nullptr) break;
    const uint64_t pc = frame.pc - module->bias.value_or(0);
    const std::optional<FrameRule> rule = module->info->frame_rule(pc);
    const std::optional<int64_t> saved_rbp =
        module->info->saved_register_offset(pc, protocol::kFramePointer);
    if (!rule || !saved_rbp) break;
    step.is_from_rbp = rule->cfa_register == protocol::kFramePointer;
    step.cfa_offset = static_cast<int32_t>(rule->cfa_offset);
    step.rbp_offset = static_cast<int16_t>(*saved_rbp);
    if ((!step.is_from_rbp && rule->cfa_register != protocol::kStackPointer) ||
        step.cfa_offset != rule->cfa_offset || step.rbp_offset != *saved_rbp)
      break;
  }
  return path;
}

}  // namespace padlens
