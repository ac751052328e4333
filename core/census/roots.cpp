#include "census/roots.h"

#include "support/error.h"

namespace padlens {

std::vector<Root> find_locals(Host& host, Program& program) {
  constexpr size_t kMostFrames = 10'000;
  std::vector<Root> roots;
  for (ThreadStack& stack : host.stacks(kMostFrames)) {
    for (Frame& frame : stack.frames) {
      Module* module = program.module_at(frame.pc);
      if (module == nullptr || is_system_library(module->image.path) || !module->has_types())
        continue;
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

std::vector<Root> find_globals(Module& module) {
  std::vector<Root> roots;
  if (!module.bias || !module.has_types()) return roots;
  for (Variable& global : module.info->globals()) {
    roots.push_back({std::move(global.name), "a global", global.type,
                     global.address.value_or(0) + *module.bias});
  }
  return roots;
}

}  // namespace padlens
