// The part of CallStack that uses the compiler's records of calls. From them come the frames that
// tail calls have removed, and the values of arguments that a function has since overwritten.
#include <absl/cleanup/cleanup.h>

#include "target/call_stack.h"

namespace padlens {
namespace {

// Compilers make short chains. The search for them is exponential, so it stops here.
constexpr size_t kLongestTailChain = 4;
constexpr size_t kMostTailCallsTried = 256;
// A caller may itself only know a value as what it was passed.
constexpr unsigned kDeepestEntryValue = 16;

}  // namespace

std::optional<uint64_t> CallStack::entry_point_of(const Frame& frame) {
  const Module* module = module_of(frame);
  if (module == nullptr || !module->has_types()) return std::nullopt;
  const std::optional<CompiledFunction> function =
      module->variables().function_at(frame.pc - *module->bias);
  return function ? std::optional(function->entry_point + *module->bias) : std::nullopt;
}

std::optional<uint64_t> CallStack::callee_of(const RecordedCall& call, const Module& from) {
  if (call.callee_address || call.callee_symbol.empty()) return call.callee_address;
  const auto [entry, is_new] = functions_.try_emplace({&from, call.callee_symbol});
  for (size_t i = 0; is_new && !entry->second && i <= program_.module_count(); ++i) {
    const Module& module = i == 0 ? from : program_.module(i - 1);
    const Symbol* symbol = module.bias ? module.file().symbol_named(call.callee_symbol) : nullptr;
    if (symbol != nullptr && (symbol->is_global || &module == &from))
      entry->second = symbol->address + *module.bias;
  }
  return entry->second;
}

std::optional<uint64_t> CallStack::called_function(size_t caller_index) {
  const Frame* caller = frame(caller_index);
  const Module* module =
      caller != nullptr && !caller->was_interrupted ? module_of(*caller) : nullptr;
  if (module == nullptr || !module->has_types()) return std::nullopt;
  const std::optional<RecordedCall> call =
      module->variables().call_made_by(context_of(caller_index));
  return call ? callee_of(*call, *module) : std::nullopt;
}

// With the addresses of the process, and each callee's address where it can be found.
std::vector<RecordedCall> CallStack::tail_calls_of(uint64_t function) {
  const Module* module = program_.module_at(function);
  if (module == nullptr || !module->has_types()) return {};
  std::vector<RecordedCall> calls = module->variables().tail_calls_of(function - *module->bias);
  for (RecordedCall& call : calls) {
    call.return_address += *module->bias;
    if (call.callee_address) *call.callee_address += *module->bias;
    call.callee_address = callee_of(call, *module);
  }
  return calls;
}

std::vector<uint64_t> CallStack::tail_calls_into(size_t index) {
  const std::optional<uint64_t> goal = entry_point_of(*frame(index));
  const std::optional<uint64_t> called = goal ? called_function(index + 1) : std::nullopt;
  if (!called || called == goal) return {};
  std::vector<std::vector<uint64_t>> chains;
  std::vector<uint64_t> chain;
  size_t tried = 0;
  const auto search = [&](const auto& self, uint64_t function) -> void {
    if (function == goal) return chains.push_back(chain);
    if (chain.size() == kLongestTailChain || ++tried > kMostTailCallsTried) return;
    for (const RecordedCall& call : tail_calls_of(function)) {
      if (!call.callee_address) continue;
      chain.insert(chain.begin(), call.return_address - 1);
      self(self, *call.callee_address);
      chain.erase(chain.begin());
    }
  };
  search(search, *called);
  return chains.size() == 1 ? chains.front() : std::vector<uint64_t>();
}

// The caller's arguments are this function's only if it was called directly, and cannot have been
// entered again since by a chain of tail calls.
std::optional<uint64_t> CallStack::entry_value(size_t index, unsigned register_number) {
  const absl::Cleanup leave = [&] { --entry_value_depth_; };
  if (++entry_value_depth_ > kDeepestEntryValue) return std::nullopt;
  const std::optional<uint64_t> function = entry_point_of(*frame(index));
  if (!function || called_function(index + 1) != function) return std::nullopt;
  std::vector<uint64_t> reachable = {*function};
  for (size_t i = 0; i < reachable.size(); ++i) {
    for (const RecordedCall& call : tail_calls_of(reachable[i])) {
      if (!call.callee_address || call.callee_address == function ||
          reachable.size() > kMostTailCallsTried)
        return std::nullopt;
      // A library of the system does not jump back into the program by name.
      const Module* module = program_.module_at(*call.callee_address);
      const bool may_lead_back =
          module != nullptr && (!module->is_runtime() || module == module_of(*frame(index)));
      if (may_lead_back && std::ranges::count(reachable, *call.callee_address) == 0)
        reachable.push_back(*call.callee_address);
    }
  }
  return module_of(*frame(index + 1))
      ->variables()
      .argument_passed_by(context_of(index + 1), register_number);
}

}  // namespace padlens
