#include "verbs/show/definedness.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace padlens {
namespace {

// MemorySanitizer keeps a bit for each bit, at an address that differs by this on x86-64 Linux.
constexpr uint64_t kShadowDistance = 0x5000'0000'0000;

bool is_under_msan(Context& context, uint64_t address) {
  const Module& program = context.program.module(0);
  return program.info && program.file().target().name.starts_with("x86_64") &&
         !context.space().memory().read_up_to(address ^ kShadowDistance, 1).empty() &&
         program.file().symbol_named("__msan_init") != nullptr;
}

bool is_under_valgrind(const Program& program) {
  for (size_t i = 0; i < program.module_count(); ++i) {
    if (program.image(i).path.contains("vgpreload_memcheck")) return true;
  }
  return false;
}

// Valgrind answers with two hex digits for each byte, or "__" for one that may not be accessed.
Mask valgrind_bits(Host& host, uint64_t address, uint64_t size) {
  constexpr uint64_t kAtOnce = 256;
  Mask mask;
  while (mask.size() < size) {
    const uint64_t count = std::min(size - mask.size(), kAtOnce);
    std::string digits =
        host.monitor(fmt::format("get_vbits {:#x} {}", address + mask.size(), count));
    std::erase_if(digits, absl::ascii_isspace);
    std::ranges::replace(digits, '_', '0');
    digits.resize(2 * count);
    const std::optional<std::string> bytes = bytes_from_hex(digits);
    if (!bytes) return {};
    mask.append_range(*bytes);
  }
  return mask;
}

}  // namespace

void find_definedness(Context& context, Object& object) {
  if (!object.address || !context.space().process().is_readable()) return;
  const bool is_stopped = context.space().process().state == ProcessInfo::State::kStopped;
  std::function<Mask(uint64_t, uint64_t)> shadow;
  if (is_stopped && is_under_valgrind(context.program)) {
    shadow = std::bind_front(valgrind_bits, std::ref(context.host));
  } else if (is_under_msan(context, *object.address)) {
    shadow = [&memory = context.space().memory()](uint64_t address, uint64_t size) {
      return memory.read_up_to(address ^ kShadowDistance, size);
    };
  } else if (is_stopped && context.session.never_written) {
    constexpr size_t kFrames = 64;
    object.never_written = [&session = context.session,
                            stacks = context.host.stacks(kFrames)](const Object& shown) {
      return session.never_written(shown, stacks);
    };
  }
  if (!shadow) return;
  object.never_written = [&context, shadow](const Object& shown) {
    Mask mask = shown.address && !shown.pieces ? shadow(*shown.address, shown.type->size)
                                               : Mask(shown.type->size);
    if (mask.size() != shown.type->size)
      context.warn(
          "the checker's shadow memory could not be read, so bits that were never written are not "
          "marked.");
    mask.resize(shown.type->size);
    return mask;
  };
}

}  // namespace padlens
