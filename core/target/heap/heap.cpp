// Finds out which allocator a process has, and calls its reader.
//
// A known allocator gives itself away by a function that only it defines. Any other module that
// defines malloc may be a wrapper around glibc's, as profilers are. It is taken for an allocator
// only if glibc's malloc has handed out nothing.
#include "target/heap/heap.h"

#include <fmt/core.h>

#include "target/heap/glibc_heap.h"
#include "target/heap/jemalloc_heap.h"

namespace padlens {
namespace {

struct Telltale {
  std::string_view allocator;
  std::string_view symbol;
  std::string_view library;  // How the name of its file starts.
};

constexpr Telltale kTelltales[] = {
    {"jemalloc", "mallctl", "libjemalloc"},
    {"jemalloc", "je_mallctl", "libjemalloc"},
    {"jemalloc", "_rjem_mallctl", "libjemalloc"},
    {"tcmalloc", "tc_malloc", "libtcmalloc"},
    {"tcmalloc", "TCMallocInternalMalloc", "libtcmalloc"},
    {"mimalloc", "mi_malloc", "libmimalloc"},
    {"AddressSanitizer", "__asan_poison_memory_region", "libasan"},
    {"ThreadSanitizer", "__tsan_acquire", "libtsan"},
    {"LeakSanitizer", "__lsan_do_leak_check", "liblsan"},
    {"MemorySanitizer", "__msan_unpoison", "libclang_rt.msan"},
    {"Scudo", "__scudo_print_stats", "libclang_rt.scudo"},
    {"musl", "__malloc_context", "ld-musl"},
    {"TBB", "__TBB_malloc_proxy", "libtbbmalloc_proxy"},
    {"Valgrind", "_vgr10010ZU_libcZdsoZa_malloc", "vgpreload_memcheck"},
};

struct Suspects {
  std::string_view allocator;
  Module* module = nullptr;  // The one that has it.
  std::string other_malloc;  // The first file beside glibc that defines malloc.
};

Suspects find_suspects(Program& program) {
  Suspects found;
  for (size_t i = 0; i < program.module_count(); ++i) {
    const std::string path = program.image(i).name();
    const std::string file = std::filesystem::path(path).filename();
    for (const Telltale& telltale : kTelltales) {
      if (i > 0 && file.starts_with(telltale.library))
        return {.allocator = telltale.allocator, .module = &program.module(i)};
    }
    // Reading the symbols of every library of the system would take longer than most heaps do.
    if (i > 0 && is_system_path(path) && !file.contains("alloc")) continue;
    Module& module = program.module(i);
    if (!module.info || module.is_runtime()) continue;
    bool has_malloc = false;
    bool is_glibc = false;
    for (const Symbol& symbol : module.file().symbols()) {
      has_malloc |= symbol.is_global && symbol.name == "malloc";
      is_glibc |= symbol.name == "main_arena";
      const auto* telltale = std::ranges::find(kTelltales, symbol.name, &Telltale::symbol);
      // CPython has a private copy of mimalloc, which it seldom uses.
      if (telltale != std::end(kTelltales) && (symbol.is_global || symbol.name != "mi_malloc") &&
          (found.module == nullptr || telltale->allocator == "AddressSanitizer"))
        found = {.allocator = telltale->allocator, .module = &module};
    }
    if (found.module != nullptr) return found;
    if (has_malloc && !is_glibc && found.other_malloc.empty()) found.other_malloc = file;
  }
  return found;
}

WritableRanges writable_ranges(AddressSpace& space, Program& program) {
  // libc has little data, unless it is linked into the program.
  constexpr uint64_t kLibcData = 16 * kSmallestPage;
  constexpr uint64_t kProgramData = 64 << 20;
  WritableRanges ranges;
  std::vector<AddressRange> of_program;
  for (const Region& region : space.memory().regions()) {
    if (!region.is_writable || !space.memory().read_word(region.range.begin)) continue;
    AddressRange range = region.range;
    const Module* module = program.module_at(range.begin);
    if (module == &program.module(0) && range.size() > kLibcData)
      of_program.push_back({range.begin, std::min(range.end, range.begin + kProgramData)});
    if (range.size() <= kLibcData) ranges.data.push_back(range);
    // A heap may share a mapping with a module's .bss, or hold the stack of a coroutine.
    if (module != nullptr)
      range.begin = round_up(module->file().layout().extent.end + *module->bias, kSmallestPage);
    if (range.begin >= range.end || region.name == "[stack]") continue;
    if (space.place_of(region) == Place::kStack) {
      ranges.stacks.push_back(range);
    } else if (region.name.empty() || region.name.starts_with('[') ||
               region.name.starts_with("/anon_hugepage")) {
      // Advice such as for huge pages cuts one heap into several regions.
      if (ranges.heaps.empty() || ranges.heaps.back().end != range.begin)
        ranges.heaps.push_back(range);
      ranges.heaps.back().end = range.end;
    }
  }
  ranges.data.append_range(of_program);
  return ranges;
}

std::unique_ptr<Heap> unreadable_heap(std::string_view name, std::string reason) {
  auto heap = std::make_unique<Heap>();
  heap->allocator_name = name;
  heap->is_readable = false;
  heap->why_unreadable = std::move(reason);
  return heap;
}

}  // namespace

std::unique_ptr<Heap> read_heap(AddressSpace& space, Program& program, Progress& progress) {
  constexpr std::string_view kOnlyKnown =
      "only the blocks of glibc and of jemalloc 5 can be listed";
  const Suspects suspects = find_suspects(program);
  auto heap = std::make_unique<Heap>();
  heap->allocator_name = suspects.module != nullptr ? suspects.allocator : "glibc";
  if (suspects.allocator == "jemalloc") {
    std::string obstacle = read_jemalloc_heap(*suspects.module, space.memory(), progress, *heap);
    if (!obstacle.empty()) return unreadable_heap("jemalloc", std::move(obstacle));
  } else if (suspects.module != nullptr) {
    return unreadable_heap(suspects.allocator, std::string(kOnlyKnown));
  }
  read_glibc_heap(space.memory(), writable_ranges(space, program), progress, *heap);
  std::ranges::sort(heap->bookkeeping, {}, &AddressRange::begin);
  if (heap->blocks.number_count() == 0 && !suspects.other_malloc.empty())
    return unreadable_heap(fmt::format("the malloc of {}", suspects.other_malloc),
                           std::string(kOnlyKnown));
  return heap;
}

}  // namespace padlens
