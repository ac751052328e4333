#include "census/roots.h"

#include "support/error.h"

namespace padlens {

bool is_counted(const Module& module) {
  const std::string name = std::filesystem::path(module.image.path).filename();
  const auto is_it = [&](std::string_view runtime) { return name.starts_with(runtime); };
  return std::ranges::none_of(
      std::array{"ld-", "libc.", "libm.", "libgcc_s.", "libstdc++.", "libc++"}, is_it);
}

std::vector<ThreadStack> whole_stacks(Host& host) {
  constexpr size_t kMostFrames = 10'000;
  return host.stacks(kMostFrames);
}

std::vector<Root> find_locals(const std::vector<ThreadStack>& stacks, Program& program) {
  std::vector<Root> roots;
  for (const ThreadStack& stack : stacks) {
    for (Frame frame : stack.frames) {
      Module* module = program.module_at(frame.pc);
      if (module == nullptr || !is_counted(*module) || !module->has_types()) continue;
      const uint64_t bias = module->bias.value_or(0);
      frame.pc -= bias;
      for (Variable& local : module->info->locals(frame, bias)) {
        if (!local.address && !local.value) continue;
        roots.push_back({std::move(local.name),
                         fmt::format("a local of {} in thread {}", local.function, stack.id),
                         local.type, local.address, local.value});
      }
    }
  }
  return roots;
}

std::vector<Root> find_globals(Module& module, const std::vector<ThreadStack>& stacks) {
  std::vector<Root> roots;
  if (!module.bias || !module.has_types()) return roots;
  for (Variable& global : module.info->globals()) {
    if (global.address) {
      roots.push_back(
          {std::move(global.name), "a global", global.type, *global.address + *module.bias});
      continue;
    }
    if (stacks.empty()) roots.push_back({global.name, "a thread-local", global.type});
    for (const ThreadStack& stack : stacks) {
      roots.push_back(
          {global.name, fmt::format("a thread-local of thread {}", stack.id), global.type});
      if (stack.frames.empty() || !stack.frames[0].registers.contains(kThreadPointer)) continue;
      // The main program's block ends where the thread pointer points.
      roots.back().address = stack.frames[0].registers.at(kThreadPointer) -
                             module.info->thread_storage_size() + global.thread_offset.value_or(0);
    }
  }
  return roots;
}

}  // namespace padlens
