#include "target/arch/x86_64/hook_installer.h"

#include "target/arch/x86_64/hook_search.h"

namespace padlens::x86_64 {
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

}  // namespace

bool has_jump(ByteView live, ByteView original) {
  return !std::ranges::equal(live, original, [](uint8_t now, uint8_t in_file) {
    return now == in_file || now == kBreakpoint;
  });
}

bool remove_jump(PatchedProcess& process, uint64_t address, ByteView original) {
  const std::vector<uint8_t> live = process.read(address, original.size());
  if (live.size() != original.size()) return false;
  // In another process the same instruction may have no hook, and only a breakpoint.
  const bool has_rest = !std::ranges::equal(ByteView(live).subspan(1), original.subspan(1));
  if (live[0] == kBreakpoint) return !has_rest;
  return process.write(address, std::as_bytes(original));
}

HookInstaller::HookInstaller(const Poison& poison, const protocol::ModulesLoaded& facts,
                             PatchedProcess& process)
    : facts_(facts),
      process_(process),
      slots_(process.regions(), facts.program_break,
             kMostSlotPages - std::min<size_t>(kMostSlotPages, facts.usage.slot_pages)),
      stubs_(poison, facts) {}

bool HookInstaller::add(const Hook& hook, const StubContext& context) {
  if (!stubs_.has_room()) return false;
  const uint64_t address = context.function + hook.offset;
  std::optional<Jump> jump =
      slots_.place(address, context.code.subspan(hook.offset),
                   process_.read(address, ZYDIS_MAX_INSTRUCTION_LENGTH + 4), hook.reach);
  if (!jump) return false;
  pending_.push_back(
      {.function = context.function, .jump = std::move(*jump), .stub = stubs_.add(hook, context)});
  return true;
}

bool HookInstaller::add_frame(const FunctionCode& code, const FrameSurvey& survey,
                              const StubContext& context) {
  return hook_frame(code, survey, [&](const Hook& hook) { return add(hook, context); });
}

HookedPaths HookInstaller::add_sink(const FunctionCode& code, const FrameSurvey& survey,
                                    const StubContext& context, SinkArguments arguments,
                                    bool is_in_debugger) {
  constexpr std::array kArguments = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
  const InspectArguments at_entry{.buffer = kArguments.at(arguments.buffer - 1),
                                  .length = kArguments.at(arguments.length - 1)};
  const size_t hooks_before = pending_.size();
  if (hook_arguments(code, survey, at_entry, !is_in_debugger,
                     [&](const Hook& hook) { return add(hook, context); }))
    return HookedPaths::kAll;
  return pending_.size() > hooks_before ? HookedPaths::kSome : HookedPaths::kNone;
}

InstalledHooks HookInstaller::install() {
  InstalledHooks installed{
      .usage = {.area_bytes = facts_.usage.area_bytes + stubs_.code().size(),
                .slot_pages = facts_.usage.slot_pages + slots_.pages().size()}};
  if (pending_.empty()) return installed;
  const bool has_stubs =
      process_.write(stubs_.address(), std::as_bytes(stubs_.code())) &&
      process_.write(stubs_.address() + protocol::kStubAreaSize, std::as_bytes(stubs_.unwinding()));
  const std::vector<AddressRange> refused =
      process_.map(ranges_of(slots_.pages()), pending_.front().function);
  const auto is_mapped = [&](uint64_t slot) {
    return std::ranges::none_of(refused, [&](AddressRange range) {
      return range.contains(slot) || range.contains(slot + sizeof slot - 1);
    });
  };
  for (Pending& hook : pending_) {
    const auto fill = [&](uint64_t slot) {
      return is_mapped(slot) && process_.write(slot, std::as_bytes(std::span(&hook.stub, 1)));
    };
    if (has_stubs && std::ranges::all_of(hook.jump.slots, fill) &&
        process_.write(hook.jump.address, std::as_bytes(std::span(hook.jump.bytes)))) {
      installed.jumps.push_back(std::move(hook.jump));
    } else {
      installed.failed_functions.push_back(hook.function);
    }
  }
  return installed;
}

}  // namespace padlens::x86_64
