#include "value/graph/roots.h"

#include <fmt/core.h>

namespace padlens {
namespace {

void add_locals(const ThreadStack& stack, Program& program, Memory& memory,
                std::vector<Root>& roots) {
  const auto read = [&](uint64_t address, std::span<uint8_t> out) {
    return memory.read(address, out);
  };
  for (const Frame& frame : stack.frames) {
    Module* module = program.module_at(frame.pc);
    if (module == nullptr || !is_counted(*module) || !module->has_types()) continue;
    for (Variable& local :
         module->variables().locals({.frame = frame, .bias = *module->bias, .read = read}, "")) {
      if (!local.address && local.content.bytes.empty()) continue;
      roots.push_back({.name = std::move(local.name),
                       .owner = fmt::format("a local of {} in thread {}", local.function, stack.id),
                       .type = local.type,
                       .address = local.address,
                       .content = std::move(local.content)});
    }
  }
}

void add_thread_locals(const std::vector<ThreadStack>& stacks, const Module& module,
                       ThreadLocals& blocks, std::vector<Root>& roots) {
  if (!module.info || module.file().layout().thread_segment.size == 0 || !module.has_types())
    return;
  for (const Variable& variable : module.variables().thread_locals()) {
    for (const ThreadStack& stack : stacks) {
      const ThreadLocals::Answer block = blocks.block_of(module, stack);
      if (block.is_unallocated) continue;
      roots.push_back({.name = variable.name,
                       .owner = fmt::format("a thread-local of thread {}", stack.id),
                       .type = variable.type,
                       .address = block.start
                                      ? std::optional(*block.start + *variable.thread_offset)
                                      : std::nullopt});
    }
  }
}

}  // namespace

std::optional<uint64_t> Root::word_at(uint64_t offset) const {
  const uint64_t size = type->target->pointer_size;
  if (offset + size > content.bytes.size() ||
      (!content.missing.empty() &&
       !count_bits(ByteView(content.missing).subspan(offset, size)).is_zero()))
    return std::nullopt;
  return read_unsigned(ByteView(content.bytes).subspan(offset, size), type->target->order);
}

std::vector<Root> find_globals(Module& module) {
  std::vector<Root> roots;
  if (!module.bias || !module.has_types()) return roots;
  for (Variable& global : module.variables().globals()) {
    roots.push_back({std::move(global.name), "a global", global.type,
                     global.address.value_or(0) + *module.bias});
  }
  return roots;
}

std::vector<Root> find_thread_roots(const std::vector<ThreadStack>& stacks, Program& program,
                                    AddressSpace& space) {
  std::vector<Root> roots;
  for (const ThreadStack& stack : stacks) add_locals(stack, program, space.memory(), roots);
  for (size_t i = 0; i < program.module_count(); ++i) {
    if (is_counted(program.module(i)))
      add_thread_locals(stacks, program.module(i), space.thread_locals(), roots);
  }
  return roots;
}

std::vector<Root> find_roots(const std::vector<ThreadStack>& stacks, Program& program,
                             AddressSpace& space) {
  std::vector<Root> roots = find_thread_roots(stacks, program, space);
  for (size_t i = 0; i < program.module_count(); ++i) {
    Module& module = program.module(i);
    if (!is_counted(module)) continue;
    std::ranges::move(find_globals(module), std::back_inserter(roots));
  }
  return roots;
}

}  // namespace padlens
