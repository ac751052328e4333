#include "target/arch/result_flow.h"

#include <deque>
#include <set>

#include "protocol.h"
#include "support/hash.h"

namespace padlens {
namespace {

constexpr unsigned kResultRegister = 0;

// Far from every other, so that an offset from it stays its own.
uint64_t made_up(uint64_t first, uint64_t second) {
  return (mix(first, second) | 1ULL << 63) >> 24 << 24;
}

}  // namespace

uint64_t FlowState::word_at(uint64_t address) const {
  const auto found = stored.find(address);
  return found != stored.end() ? found->second : made_up(address, 0);
}

void FlowState::forget(unsigned register_number) {
  registers[register_number] = made_up(pc, register_number);
}

void follow_result(CarryOut& carry_out, uint64_t pc, const Registers& registers,
                   const std::function<ByteView(uint64_t)>& code_at,
                   const std::function<void(const FlowState&)>& visit) {
  constexpr size_t kMostInstructions = 48;
  std::deque<FlowState> waiting = {{.pc = pc, .registers = registers}};
  for (unsigned number = 0; number < protocol::kGeneralRegisters; ++number)
    waiting.front().registers.try_emplace(number, made_up(0, number));
  waiting.front().registers[kResultRegister] = FlowState::kResult;
  for (std::set<uint64_t> seen; !waiting.empty() && seen.size() < kMostInstructions;
       waiting.pop_front()) {
    FlowState& state = waiting.front();
    FlowState next = state;
    const std::optional<FlowStep> step = carry_out(code_at(state.pc), next);
    if (!step || !seen.insert(state.pc).second) continue;
    state.is_returning = step->returns && state.registers[kResultRegister] == FlowState::kResult;
    visit(state);
    if (step->goes_on) waiting.push_back(next);
    if (step->target) {
      next.pc = *step->target;
      waiting.push_back(std::move(next));
    }
  }
}

}  // namespace padlens
