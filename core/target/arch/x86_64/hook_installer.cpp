#include "target/arch/x86_64/hook_installer.h"

#include <cstring>

namespace padlens {
namespace {

using protocol::kMostSlotPages;

std::vector<AddressRange> ranges_of(const absl::flat_hash_set<uint64_t>& pages) {
  std::vector<uint64_t> sorted(pages.begin(), pages.end());
  std::ranges::sort(sorted);
  std::vector<AddressRange> ranges;
  for (const uint64_t page : sorted) {
    if (ranges.empty() || ranges.back().end != page) ranges.push_back({page, page});
    ranges.back().end += protocol::kPageSize;
  }
  return ranges;
}

bool write_at(const FileDescriptor& memory, uint64_t address, std::span<const std::byte> bytes) {
  return pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         std::ssize(bytes);
}

}  // namespace

bool remove_jump(const FileDescriptor& memory, uint64_t address, ByteView original) {
  std::vector<uint8_t> live(original.size());
  if (read_at(memory, address, live) != live.size()) return false;
  // In another process the same instruction may have no hook, and only a breakpoint.
  const bool has_rest = !std::ranges::equal(ByteView(live).subspan(1), original.subspan(1));
  if (live[0] == kBreakpoint) return !has_rest;
  return write_at(memory, address, std::as_bytes(original));
}

HookInstaller::HookInstaller(const Poison& poison, const protocol::ModulesLoaded& process,
                             const FileDescriptor& memory, std::span<const Region> regions)
    : process_(process),
      memory_(memory),
      slots_(regions, process.program_break,
             kMostSlotPages - std::min<size_t>(kMostSlotPages, process.usage.slot_pages)),
      stubs_(poison, process) {}

const Jump* HookInstaller::add(const Hook& hook, const StubContext& context) {
  if (!stubs_.has_room()) return nullptr;
  const uint64_t address = context.function + hook.offset;
  std::array<uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH + 4> live{};
  const size_t live_size = read_at(memory_, address, live);
  std::optional<Jump> jump = slots_.place(address, context.code.subspan(hook.offset),
                                          ByteView(live).first(live_size), hook.reach);
  if (!jump) return nullptr;
  pending_.push_back(
      {.function = context.function, .jump = std::move(*jump), .stub = stubs_.add(hook, context)});
  return &pending_.back().jump;
}

std::vector<uint64_t> HookInstaller::install(const MapPages& map_pages) {
  if (pending_.empty()) return {};
  const bool has_stubs = write_at(memory_, stubs_.address(), std::as_bytes(stubs_.code())) &&
                         write_at(memory_, stubs_.address() + protocol::kStubAreaSize,
                                  std::as_bytes(stubs_.unwinding()));
  const std::vector<AddressRange> refused = map_pages(ranges_of(slots_.pages()));
  const auto is_mapped = [&](uint64_t slot) {
    return std::ranges::none_of(refused, [&](AddressRange range) {
      return range.contains(slot) || range.contains(slot + sizeof slot - 1);
    });
  };
  std::vector<uint64_t> failed;
  for (const Pending& hook : pending_) {
    const auto fill = [&](uint64_t slot) {
      return is_mapped(slot) && write_at(memory_, slot, std::as_bytes(std::span(&hook.stub, 1)));
    };
    if (!has_stubs || !std::ranges::all_of(hook.jump.slots, fill) ||
        !write_at(memory_, hook.jump.address, std::as_bytes(std::span(hook.jump.bytes))))
      failed.push_back(hook.function);
  }
  return failed;
}

protocol::StubUsage HookInstaller::usage() const {
  return {.area_bytes = process_.usage.area_bytes + stubs_.code().size(),
          .slot_pages = process_.usage.slot_pages + slots_.pages().size()};
}

}  // namespace padlens
