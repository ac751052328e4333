#include "support/error.h"
#include "target/file_host.h"

namespace padlens {

namespace {

// DWARF's number for fs_base on x86-64.
constexpr unsigned kThreadPointer = 58;

}  // namespace

// The main program's block ends where the thread pointer points.
std::optional<uint64_t> ThreadStack::storage_start(uint64_t size) const {
  if (frames.empty() || !frames[0].registers.contains(kThreadPointer)) return std::nullopt;
  return frames[0].registers.at(kThreadPointer) - size;
}

std::vector<std::pair<std::string, unsigned>> dwarf_registers(std::string_view architecture) {
  const auto is = [&](std::string_view name) {
    return architecture.find(name) != std::string_view::npos;
  };
  std::vector<std::pair<std::string, unsigned>> registers;
  const auto add = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) registers.emplace_back(name, registers.size());
  };
  const auto add_numbered = [&](char letter, unsigned count) {
    while (registers.size() < count)
      registers.emplace_back(letter + std::to_string(registers.size()), registers.size());
  };
  if (is("x86_64") || is("x86-64")) {
    add({"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"});
    add_numbered('r', 16);
    registers.emplace_back("fs_base", kThreadPointer);
  } else if (is("86")) {
    add({"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"});
  } else if (is("aarch64") || is("arm64")) {
    add_numbered('x', 31);
    add({"sp"});
  } else if (is("riscv")) {
    add_numbered('x', 32);
  } else {
    add_numbered('r', 16);
  }
  return registers;
}

Value Host::evaluate(const std::string& expression, bool /*may_call*/) {
  fail("'{}' is an expression, which needs a process: add --core CORE, or use a debugger.",
       expression);
}

std::vector<ModuleImage> FileHost::modules() {
  std::vector<ModuleImage> images;
  images.reserve(paths_.size());
  for (const std::string& path : paths_) images.push_back({path});
  return images;
}

}  // namespace padlens
