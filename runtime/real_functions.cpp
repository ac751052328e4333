#include "real_functions.h"

#include <algorithm>
#include <cerrno>
#include <span>

#include "system_calls.h"

namespace padlens::runtime {
namespace {

// A loaded module's table of dynamic symbols.
class Exports {
 public:
  explicit Exports(const dl_phdr_info& module) : bias_(module.dlpi_addr) {
    for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = at<ElfW(Dyn)>(segment.p_vaddr); entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_SYMTAB) symbols_ = at<ElfW(Sym)>(entry->d_un.d_ptr);
        if (entry->d_tag == DT_STRTAB) names_ = at<char>(entry->d_un.d_ptr);
        if (entry->d_tag == DT_HASH) sysv_hash_ = at<uint32_t>(entry->d_un.d_ptr);
        if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = at<uint32_t>(entry->d_un.d_ptr);
      }
    }
  }

  const ElfW(Sym) * symbol_named(const char* name) const {
    const auto [first, end] = candidates(name);
    for (uint32_t index = first; index < end; ++index) {
      const ElfW(Sym) & symbol = symbols_[index];
      if (symbol.st_shndx != SHN_UNDEF && std::strcmp(names_ + symbol.st_name, name) == 0)
        return &symbol;
    }
    return nullptr;
  }

  void* find(const char* name) const {
    const ElfW(Sym)* symbol = symbol_named(name);
    return symbol != nullptr ? __builtin_bit_cast(void*, bias_ + symbol->st_value) : nullptr;
  }

 private:
  // The loader has relocated the addresses in some dynamic sections, and not in others.
  template <typename Item>
  const Item* at(uintptr_t address) const {
    return __builtin_bit_cast(const Item*, address < bias_ ? bias_ + address : address);
  }

  // The range of symbols in which `name` must be: its GNU hash chain, or else all of them.
  std::pair<uint32_t, uint32_t> candidates(const char* name) const {
    if (gnu_hash_ == nullptr) return {0, sysv_hash_ != nullptr ? sysv_hash_[1] : 0};
    uint32_t hash = 5381;
    for (const char* letter = name; *letter != '\0'; ++letter) hash = (hash * 33) + *letter;
    const uint32_t* buckets = gnu_hash_ + 4 + (gnu_hash_[2] * sizeof(ElfW(Addr)) / sizeof hash);
    const uint32_t* chains = buckets + gnu_hash_[0] - gnu_hash_[1];
    const uint32_t first = buckets[hash % gnu_hash_[0]];
    if (first == 0) return {0, 0};
    uint32_t last = first;
    while ((chains[last] & 1) == 0) ++last;
    return {first, last + 1};
  }

  uintptr_t bias_;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
};

}  // namespace

std::array<void*, static_cast<size_t>(Real::kCount)> real_functions;

void find_real_functions() {
#define PADLENS_NAME(name, ...) #name,
  constexpr std::array kNames = {PADLENS_REAL_FUNCTIONS(PADLENS_NAME)
                                     PADLENS_SYSTEM_SINKS(PADLENS_NAME)};
#undef PADLENS_NAME
  // Before glibc 2.34, dlsym calls calloc, and does without if that fails.
  static bool has_begun = false;
  if (has_begun) return;
  has_begun = true;
  const int saved_errno = errno;
  for (size_t i = 0; i < kNames.size(); ++i) real_functions[i] = dlsym(RTLD_NEXT, kNames[i]);
  errno = saved_errno;
}

bool holds(const dl_phdr_info& module, const void* address) {
  const uintptr_t in_file = reinterpret_cast<uintptr_t>(address) - module.dlpi_addr;
  return std::ranges::any_of(
      std::span(module.dlpi_phdr, module.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
        return segment.p_type == PT_LOAD && in_file - segment.p_vaddr < segment.p_memsz;
      });
}

bool is_in_a_module(uintptr_t address) {
  const auto* pointer = __builtin_bit_cast(const void*, address);
  return any_module([&](const dl_phdr_info& module) { return holds(module, pointer); });
}

bool is_same_module(const void* first, const void* second) {
  return any_module(
      [&](const dl_phdr_info& module) { return holds(module, first) && holds(module, second); });
}

void* find_export(const char* name) {
  void* found = nullptr;
  any_module([&](const dl_phdr_info& module) {
    if (!holds(module, &real_functions)) found = Exports(module).find(name);
    return found != nullptr;
  });
  return found;
}

// The loader passes over a symbol whose value is zero.
void withdraw_export(const char* name) {
  any_module([&](const dl_phdr_info& module) {
    if (!holds(module, &real_functions)) return false;
    auto& value = const_cast<ElfW(Addr) &>(Exports(module).symbol_named(name)->st_value);
    const uintptr_t page = reinterpret_cast<uintptr_t>(&value) & -uintptr_t(getpagesize());
    const SystemCalls system_call;
    if (system_call(SYS_mprotect, page, 1, PROT_READ | PROT_WRITE) == 0) value = 0;
    system_call(SYS_mprotect, page, 1, PROT_READ);
    return true;
  });
}

}  // namespace padlens::runtime
