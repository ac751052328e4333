#include "value/graph/roots.h"

#include <fmt/core.h>

namespace padlens {
namespace {

void add_locals(const ThreadStack& stack, Program& program, std::vector<Root>& roots) {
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

void add_thread_locals(const std::vector<ThreadStack>& stacks, Module& main,
                       std::vector<Root>& roots) {
  if (!main.has_types()) return;
  const uint64_t block_size = main.info->thread_storage_size();
  for (const Variable& global : main.info->thread_locals()) {
    for (const ThreadStack& stack : stacks) {
      Root& root = roots.emplace_back(
          Root{global.name, fmt::format("a thread-local of thread {}", stack.id), global.type});
      if (const auto start = stack.storage_start(block_size))
        root.address = *start + global.thread_offset.value_or(0);
    }
  }
}

}  // namespace

std::vector<Root> find_globals(Module& module) {
  std::vector<Root> roots;
  if (!module.bias || !module.has_types()) return roots;
  for (Variable& global : module.info->globals()) {
    roots.push_back({std::move(global.name), "a global", global.type,
                     global.address.value_or(0) + *module.bias});
  }
  return roots;
}

std::vector<Root> find_thread_roots(Host& host, Program& program) {
  constexpr size_t kMostFrames = 10'000;
  const std::vector<ThreadStack> stacks = host.stacks(kMostFrames);
  std::vector<Root> roots;
  for (const ThreadStack& stack : stacks) add_locals(stack, program, roots);
  add_thread_locals(stacks, program.module(0), roots);
  return roots;
}

std::vector<Root> find_roots(Host& host, Program& program) {
  std::vector<Root> roots = find_thread_roots(host, program);
  for (size_t i = 0; i < program.module_count(); ++i) {
    Module& module = program.module(i);
    if (!is_counted(module)) continue;
    std::ranges::move(find_globals(module), std::back_inserter(roots));
    if (i == 0 || !module.has_types()) continue;
    for (const Variable& global : module.info->thread_locals())
      roots.push_back({global.name, "a thread-local", global.type});
  }
  return roots;
}

}  // namespace padlens
