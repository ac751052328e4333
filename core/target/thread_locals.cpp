#include "target/thread_locals.h"

#include <array>

namespace padlens {
namespace {

uint64_t main_program_block(const ThreadSegment& segment, uint64_t base,
                            const ThreadLocalAbi& abi) {
  // The block keeps the segment's own distance from a multiple of its alignment.
  const uint64_t skew = segment.address % segment.alignment;
  if (abi.blocks_are_below) return base - round_up(segment.size + skew, segment.alignment) + skew;
  return base + abi.control_block_size + ((skew - abi.control_block_size) % segment.alignment);
}

}  // namespace

ThreadLocals::Answer ThreadLocals::block_of(const Module& module, const ThreadStack& thread) {
  const Architecture* architecture = program_.architecture();
  if (architecture == nullptr || thread.frames.empty() || !module.bias) return {};
  const ThreadLocalAbi& abi = architecture->thread_locals;
  uint64_t pointer = thread.frames.front().register_value(abi.pointer_register).value_or(0);
  if (pointer == 0) pointer = listed_thread_pointer(thread.kernel_id, abi).value_or(0);
  if (pointer == 0) return {};
  const uint64_t base = pointer - abi.pointer_bias;
  const LoadLayout& layout = module.file().layout();
  if (layout.is_executable) return {main_program_block(layout.thread_segment, base, abi)};

  const std::vector<LoaderEntry>& entries = loader_list();
  const auto entry = std::ranges::find(entries, layout.dynamic_section.value_or(0) + *module.bias,
                                       &LoaderEntry::dynamic_address);
  if (entry == entries.end()) return {};
  const bool is_musl = std::ranges::any_of(entries, [](const LoaderEntry& other) {
    return other.path.find("ld-musl-") != std::string::npos;
  });
  return is_musl ? musl_block(*entry, base, abi) : glibc_block(*entry, base, abi);
}

const std::vector<LoaderEntry>& ThreadLocals::loader_list() {
  if (loader_list_) return *loader_list_;
  for (size_t i = 0; i < program_.module_count(); ++i) {
    const Module& module = program_.module(i);
    if (module.bias && module.file().layout().is_executable)
      return loader_list_.emplace(read_loader_list(memory_, module.file().layout(), *module.bias));
  }
  return loader_list_.emplace();
}

std::optional<uint64_t> ThreadLocals::runtime_symbol(const std::string& name) {
  const auto [entry, is_new] = symbols_.try_emplace(name);
  for (size_t i = 0; is_new && !entry->second && i < program_.module_count(); ++i) {
    const bool is_static_program =
        i == 0 && program_.module(0).info && !program_.module(0).file().layout().loader_list_slot;
    if (!is_static_program && !is_language_runtime(program_.image(i).name())) continue;
    const Module& module = program_.module(i);
    const Symbol* symbol =
        module.bias && module.mismatch.empty() ? module.file().symbol_named(name) : nullptr;
    if (symbol != nullptr) entry->second = symbol->address + *module.bias;
  }
  return entry->second;
}

std::optional<uint64_t> ThreadLocals::read_int(uint64_t address) {
  std::array<uint8_t, 4> bytes{};
  if (memory_.read(address, bytes) != bytes.size()) return std::nullopt;
  return static_cast<uint64_t>(read_unsigned(bytes, memory_.target().order));
}

// A field is described by three 32-bit numbers: its width, its count and its offset.
std::optional<uint64_t> ThreadLocals::field_offset(const std::string& name) {
  return runtime_symbol("_thread_db_" + name).and_then([&](uint64_t description) {
    return read_int(description + 8);
  });
}

// qemu leaves the thread pointer out of a core. glibc keeps the descriptors of all threads in two
// circular lists, and the pointer leads to the start of a descriptor, or in variant I to its end.
std::optional<uint64_t> ThreadLocals::listed_thread_pointer(uint64_t kernel_id,
                                                            const ThreadLocalAbi& abi) {
  if (kernel_id == 0) return std::nullopt;
  const std::optional<uint64_t> link_offset = field_offset("pthread_list");
  const std::optional<uint64_t> id_offset = field_offset("pthread_tid");
  const std::optional<uint64_t> size =
      runtime_symbol("_thread_db_sizeof_pthread").and_then([&](uint64_t address) {
        return read_int(address);
      });
  if (!link_offset || !id_offset || !size) return std::nullopt;
  for (const std::string list : {"_dl_stack_user", "_dl_stack_used"}) {
    const std::optional<uint64_t> globals = runtime_symbol("_rtld_global");
    const std::optional<uint64_t> offset = field_offset("rtld_global_" + list);
    const std::optional<uint64_t> head =
        globals && offset ? *globals + *offset : runtime_symbol(list);
    std::set<uint64_t> seen;
    for (auto link = read_field(head, "list_t_next");
         link && link != head && seen.insert(*link).second;
         link = read_field(link, "list_t_next")) {
      const uint64_t descriptor = *link - *link_offset;
      if (read_int(descriptor + *id_offset) == kernel_id)
        return descriptor + (abi.blocks_are_below ? 0 : *size);
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> ThreadLocals::read_field(std::optional<uint64_t> record,
                                                 const std::string& name) {
  const std::optional<uint64_t> offset = record ? field_offset(name) : std::nullopt;
  return offset ? memory_.read_word(*record + *offset) : std::nullopt;
}

// The loader counts each change to the set of modules, and notes the count at which each was
// loaded.
std::optional<uint64_t> ThreadLocals::generation_of(uint64_t module_id) {
  std::optional<uint64_t> list =
      read_field(runtime_symbol("_rtld_global"), "rtld_global__dl_tls_dtv_slotinfo_list");
  const std::optional<uint64_t> slots = field_offset("dtv_slotinfo_list_slotinfo");
  // The slots come in a chain of arrays. A damaged chain must end too.
  constexpr unsigned kLongestChain = 4096;
  for (unsigned step = 0; slots && step < kLongestChain; ++step) {
    const uint64_t length = read_field(list, "dtv_slotinfo_list_len").value_or(0);
    if (length == 0) break;
    if (module_id < length)
      return read_field(*list + *slots + (module_id * 2 * memory_.word_size()), "dtv_slotinfo_gen");
    module_id -= length;
    list = read_field(list, "dtv_slotinfo_list_next");
  }
  return std::nullopt;
}

ThreadLocals::Answer ThreadLocals::glibc_block(const LoaderEntry& entry, uint64_t base,
                                               const ThreadLocalAbi& abi) {
  const uint64_t word = memory_.word_size();
  const uint64_t minus_one = UINT64_MAX >> (64 - (8 * word));
  const std::optional<uint64_t> offset = read_field(entry.address, "link_map_l_tls_offset");
  // Depending on the version, 0, -1 and -2 mean that the block has no fixed place.
  if (offset && *offset != 0 && *offset < minus_one - 1)
    return {abi.blocks_are_below ? base - *offset : base + *offset};

  const std::optional<uint64_t> id = read_field(entry.address, "link_map_l_tls_modid");
  const std::optional<uint64_t> vector = memory_.read_word(base + abi.vector_offset);
  if (!id || !vector) return {};
  // Its entries take two words each. Entry 0 has its generation, and the one before has its length.
  const std::optional<uint64_t> length = memory_.read_word(*vector - (2 * word));
  const std::optional<uint64_t> generation = memory_.read_word(*vector);
  if (!length || !generation) return {};
  // An older vector may still lead to the block of an unloaded module that had the same number.
  if (*id > *length || *generation < generation_of(*id).value_or(0))
    return {.is_unallocated = true};
  const std::optional<uint64_t> start = memory_.read_word(*vector + (*id * 2 * word));
  if (start == 0 || start == minus_one) return {.is_unallocated = true};
  return {start};
}

// musl never unloads a module, and numbers those that have thread-locals in the order of loading.
ThreadLocals::Answer ThreadLocals::musl_block(const LoaderEntry& entry, uint64_t base,
                                              const ThreadLocalAbi& abi) {
  if (!abi.blocks_are_below) return {};
  uint64_t id = 0;
  for (const LoaderEntry& earlier : std::span(loader_list().data(), &entry + 1)) {
    const Module* module = program_.module_at(earlier.dynamic_address);
    const bool is_library =
        earlier.path.find('/') != std::string::npos && !is_language_runtime(earlier.path);
    if (module == nullptr && is_library) return {};
    if (module != nullptr && module->file().layout().thread_segment.size != 0) ++id;
  }
  const std::optional<uint64_t> vector = memory_.read_word(base + abi.vector_offset);
  return {vector ? memory_.read_word(*vector + (id * memory_.word_size())) : std::nullopt};
}

}  // namespace padlens
