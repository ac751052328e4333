#include "target/arch/aarch64/hook_installer.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "model/bits.h"
#include "target/arch/aarch64/assembler.h"
#include "target/arch/aarch64/stub_file.h"

namespace padlens::aarch64 {

bool has_jump(ByteView live, ByteView original) {
  return live.size() == kInstructionSize && !std::ranges::equal(live, original) &&
         !Instruction::at(live).is_breakpoint();
}

bool remove_jump(PatchedProcess& process, uint64_t address, ByteView original) {
  const std::vector<uint8_t> live = process.read(address, kInstructionSize);
  return live.size() == kInstructionSize && !Instruction::at(live).is_breakpoint() &&
         process.write(address, std::as_bytes(original));
}

// A debugger that has a breakpoint there would later put the file's instruction back.
bool HookInstaller::can_take_hook(const StubContext& context, uint32_t offset) const {
  return std::ranges::equal(process_.read(context.function + offset, kInstructionSize),
                            context.code.subspan(offset, kInstructionSize));
}

bool HookInstaller::add_frame(const FunctionCode& /*code*/, const FrameSurvey& survey,
                              const StubContext& context) {
  bool is_covered = !survey.has_unproved_allocation;
  for (const Allocation& allocation : survey.allocations) {
    const auto* fixed = std::get_if<FixedAllocation>(&allocation.extent);
    if (fixed != nullptr && fixed->depth >= context.frame.size) continue;  // It lies past the cap.
    if (can_take_hook(context, allocation.offset)) {
      stubs_.add_poisoning(allocation, context);
    } else {
      is_covered = false;
    }
  }
  return is_covered;
}

// The hook goes on the first instruction that does the same in a stub. A landing pad must stay
// where it is, and a handler may look at where a bad pointer was used.
HookedPaths HookInstaller::add_sink(const FunctionCode& code, const FrameSurvey& survey,
                                    const StubContext& context, SinkArguments arguments,
                                    bool /*is_in_debugger*/) {
  for (uint32_t offset = 0; offset + kInstructionSize <= code.main.bytes.size();
       offset += kInstructionSize) {
    const Instruction instruction = Instruction::at(code.main.bytes, offset);
    const std::optional<Access> access = instruction.access();
    const bool is_movable =
        instruction.is_control()
            ? instruction.jump_distance() || instruction.is_return()
            : !instruction.uses_memory() || (access && access->base == kStackPointer);
    // The frame's own hook may want this instruction.
    const bool is_taken = context.frame.size != 0 &&
                          std::ranges::contains(survey.allocations, offset, &Allocation::offset);
    if (is_movable && !is_taken && can_take_hook(context, offset)) {
      stubs_.add_inspection(offset, arguments, context);
      return HookedPaths::kAll;
    }
    if ((instruction.is_control() && !instruction.is_hint()) ||
        instruction.may_write(arguments.buffer - 1) || instruction.may_write(arguments.length - 1))
      break;
  }
  return HookedPaths::kNone;
}

// The free range that is nearest to all of the hooks. The heap keeps room to grow.
std::optional<AddressRange> HookInstaller::find_room(uint64_t size) const {
  constexpr uint64_t kHeapsWay = 1 << 30;
  const uint64_t first = stubs_.stubs().front().hook;
  const uint64_t last = stubs_.stubs().back().hook;
  const auto furthest = [&](uint64_t start) {
    return std::max(last, start + size) - std::min(first, start);
  };
  // One in the heap's way does no harm, as malloc goes on with mmap and sbrk has the hooks taken
  // out. But malloc then gives less back, so it comes last.
  const auto rank = [&](uint64_t start) {
    return std::tuple(furthest(start) >= assemble::kJumpReach,
                      start - facts_.program_break < kHeapsWay, furthest(start));
  };
  std::optional<uint64_t> best;
  for (const AddressRange gap : free_ranges(process_.regions())) {
    if (gap.size() < size) continue;
    for (const uint64_t start : {gap.begin, gap.end - size}) {
      if (!best || rank(start) < rank(*best)) best = start;
    }
  }
  return best.transform([&](uint64_t start) { return AddressRange{start, start + size}; });
}

InstalledHooks HookInstaller::install() {
  InstalledHooks installed{.usage = facts_.usage};
  if (stubs_.stubs().empty()) return installed;
  const std::vector<uint8_t> table = unwind_table(stubs_.unwinding(), stubs_.size());
  const std::optional<AddressRange> room =
      find_room(round_up(table.size() + stubs_.size(), getpagesize()));
  const uint64_t start = room ? room->begin + table.size() : 0;
  const StubWriter::Placed placed = stubs_.placed_at(start);
  const bool has_stubs = room && std::ranges::contains(placed.is_usable, true) &&
                         process_.map({&*room, 1}, stubs_.stubs().front().function).empty() &&
                         process_.write(room->begin, std::as_bytes(std::span(table))) &&
                         process_.write(start, std::as_bytes(std::span(placed.words)));
  if (has_stubs)
    installed.stub_file = stub_file(stubs_.unwinding(), {start, start + stubs_.size()});
  for (const auto& [stub, is_usable] : std::views::zip(stubs_.stubs(), placed.is_usable)) {
    const uint64_t entry = start + (stub.first * kInstructionSize);
    const auto branch = std::bit_cast<std::array<uint8_t, kInstructionSize>>(
        assemble::jump(static_cast<int64_t>(entry - stub.hook)));
    if (has_stubs && is_usable && process_.write(stub.hook, std::as_bytes(std::span(branch)))) {
      installed.jumps.push_back({stub.hook, {branch.begin(), branch.end()}, {entry}});
    } else {
      installed.failed_functions.push_back(stub.function);
    }
  }
  return installed;
}

}  // namespace padlens::aarch64
