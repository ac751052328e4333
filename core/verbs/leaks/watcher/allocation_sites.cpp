#include "verbs/leaks/watcher/allocation_sites.h"

#include "value/stdlib/names.h"
#include "verbs/leaks/watcher/instrumenter.h"
#include "verbs/leaks/watcher/receiver.h"
#include "verbs/leaks/watcher/sink_frames.h"

namespace padlens {
namespace {

// The standard library's templates are compiled into the program itself.
bool is_library_function(const Module& module, uint64_t pc) {
  if (module.is_runtime() || is_runtime_module(module)) return true;
  const Symbol* symbol = module.is_system() ? nullptr : module.file().symbol_at(pc);
  return symbol != nullptr &&
         is_library_name(std::string(plain_function_name(demangled(symbol->name))));
}

bool returns_untyped_memory(const Module& module, uint64_t pc) {
  const Type* result = !module.is_system() && module.has_types()
                           ? module.variables().signature_at(pc).result
                           : nullptr;
  return result != nullptr && result->bare().pointee &&
         (result->bare().name.starts_with("void") || result->bare().name == "char *");
}

}  // namespace

AllocationSites::AllocationSites(Poison& poison)
    : poison_(poison), sites_(protocol::kAnyLargeSite + 1) {
  sites_[protocol::kAnySmallSite] = {.is_small = true, .answer = {.phase = 0, .is_last = true}};
  sites_[protocol::kAnyLargeSite] = {.answer = {.phase = protocol::kSmallWindow, .is_last = true}};
}

protocol::AllocationSite AllocationSites::answer(Program& program, protocol::AllocatorCall call) {
  constexpr unsigned kDeepest = 12;
  constexpr unsigned kMostOwnWrappers = 2;
  constexpr protocol::AllocationSite kUnknown{.is_last = true};
  const Module* module = program.module_at(call.return_address - 1);
  if (module == nullptr || call.inner >= sites_.size()) return kUnknown;
  const uint64_t pc = call.return_address - 1 - module->bias.value_or(0);
  const auto key = std::tuple(call.inner, module, pc);
  if (const auto known = numbers_.find(key); known != numbers_.end())
    return sites_[known->second].answer;
  if (sites_.size() > protocol::kMostSites) return kUnknown;

  const Site& inner = sites_[call.inner];
  Site site{module, pc, call.inner, inner.is_small, inner.depth + 1, inner.own_wrappers};
  protocol::AllocationSite& answer = site.answer;
  answer.number = static_cast<uint16_t>(sites_.size());
  const bool is_wrapper =
      is_library_function(*module, pc) ||
      (site.own_wrappers++ < kMostOwnWrappers && returns_untyped_memory(*module, pc));
  answer.is_last = !is_wrapper || site.depth == kDeepest || !find_way_out(*module, pc, answer.step);
  if (answer.is_last) {
    const auto phase = poison_.allocate_for_site(
        answer.number, site.is_small ? protocol::kSmallWindow : protocol::kLargeWindow);
    if (!phase) return kUnknown;
    answer.phase = *phase;
  }
  numbers_[key] = answer.number;
  return sites_.emplace_back(std::move(site)).answer;
}

std::optional<uint32_t> AllocationSites::phase_of(uint16_t site) const {
  return site < sites_.size() && sites_[site].answer.is_last
             ? std::optional(sites_[site].answer.phase)
             : std::nullopt;
}

const LeakOrigin& AllocationSites::origin_of(uint16_t number) {
  Site& site = sites_.at(number);
  if (site.origin) return *site.origin;
  LeakOrigin origin =
      site.module != nullptr ? origin_of(site.inner) : LeakOrigin{.storage = Storage::kHeap};
  site.hands_block_on = site.module == nullptr || sites_[site.inner].hands_block_on;
  if (site.module == nullptr || is_runtime_module(*site.module))
    return site.origin.emplace(std::move(origin));
  origin.calls.append_range(calls_at(*site.module, site.pc));
  // A pool gives its callers only parts of the block, which say nothing of the whole.
  if (origin.type == nullptr && site.hands_block_on) {
    const auto [variable, pointee, is_returned] = receiver_of_call(*site.module, site.pc);
    const bool is_plumbing = pointee != nullptr && is_library_plumbing(pointee->bare().name);
    site.hands_block_on = is_returned && !is_plumbing;
    origin.type = is_plumbing ? nullptr : pointee;
    origin.variable = variable.starts_with("__") || variable == "this" ? "" : variable;
  }
  return site.origin.emplace(std::move(origin));
}

}  // namespace padlens
