#include "target/address_space.h"

#include <array>

#include "target/host_memory.h"

namespace padlens {

std::string_view name_of(Place place) {
  constexpr std::array<std::string_view, 7> kNames = {"",     "stack",  "heap",        "global",
                                                      "code", "mapped", "thread-local"};
  return kNames.at(static_cast<size_t>(place));
}

AddressSpace::AddressSpace(Host& host, Program& program)
    : host_(host),
      program_(program),
      process_(host.process()),
      memory_(memory_of(host, program)),
      thread_locals_(program, memory_) {}

Place AddressSpace::place_of(const Region& region) {
  if (region.is_executable && !region.is_writable) return Place::kCode;
  if (region.name == "[stack]") return Place::kStack;
  if (region.name == "[heap]") return Place::kHeap;
  if (program_.module_at(region.range.end - kSmallestPage) != nullptr) return Place::kGlobal;
  // A core's regions have no names, and nor have the stacks of threads.
  if (!stacks_) stacks_ = host_.stacks(0);
  for (const ThreadStack& stack : *stacks_) {
    if (region.range.contains(stack.stack_pointer)) return Place::kStack;
  }
  return region.is_writable && region.name.empty() ? Place::kHeap : Place::kMapped;
}

bool AddressSpace::is_thread_local(uint64_t address) {
  if (!thread_blocks_) {
    thread_blocks_.emplace();
    std::optional<std::vector<ThreadStack>> threads;
    for (size_t i = 0; i < program_.module_count(); ++i) {
      if (i > 0 && is_system_path(program_.image(i).name())) continue;
      Module& module = program_.module(i);
      const uint64_t size = module.info ? module.file().layout().thread_segment.size : 0;
      if (size == 0) continue;
      if (!threads) threads = host_.stacks(1);
      for (const ThreadStack& thread : *threads) {
        if (const auto start = thread_locals_.block_of(module, thread).start)
          thread_blocks_->push_back({*start, *start + size});
      }
    }
  }
  return std::ranges::any_of(*thread_blocks_,
                             [&](AddressRange block) { return block.contains(address); });
}

Place AddressSpace::place_of(uint64_t address) {
  const Region* region = memory_.region_at(address);
  const Module* module = program_.module_at(address);
  if (module == nullptr) {
    if (region == nullptr) return Place::kUnmapped;
    return is_thread_local(address) ? Place::kThreadLocal : place_of(*region);
  }
  if (region != nullptr) return region->is_executable ? Place::kCode : Place::kGlobal;
  // A core may leave out a module's constant parts altogether.
  const Symbol* symbol = module->file().symbol_at(address - *module->bias);
  return symbol != nullptr && symbol->is_function ? Place::kCode : Place::kGlobal;
}

std::optional<NamedAddress> AddressSpace::symbol_at(uint64_t address) {
  if (address == 0) return std::nullopt;
  const auto [entry, is_new] = symbols_.try_emplace(address);
  if (!is_new) return entry->second;
  if (Module* module = program_.module_at(address)) {
    const uint64_t in_file = address - module->bias.value_or(0);
    if (const Symbol* symbol = module->file().symbol_at(in_file)) {
      entry->second = {demangled(symbol->name), in_file - symbol->address};
    }
  } else if (program_.module_count() > 0 && !program_.module(0).info) {
    entry->second = host_.native_symbol(address);
  }
  return entry->second;
}

}  // namespace padlens
