#include "verbs/leaks/watcher/receiver.h"

#include <fmt/format.h>

#include <cstring>

#include "model/holders.h"
#include "target/arch/native.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

class ReceiverSearch {
 public:
  ReceiverSearch(const Module& module, uint64_t call) : module_(module), call_(call) {}

  Receiver run() {
    Registers known;
    if (const auto rule = module_.call_frames().frame_rule(call_))
      known[rule->cfa_register] = kFrameAddress - rule->cfa_offset;
    const Symbol* function = module_.file().symbol_at(call_);
    const auto code_at = [&](uint64_t address) {
      return module_.file().symbol_at(address) == function
                 ? module_.file().constant_bytes_at(address)
                 : ByteView();
    };
    follow_result(native::carry_out, call_ + 1, known, code_at,
                  [&](const FlowState& state) { look_at(state); });
    return best_;
  }

 private:
  static constexpr uint64_t kFrameAddress = uint64_t{1} << 62;

  // A pointer to a base or to a first member may hold the same address, so the largest type wins.
  void offer(const Type* pointer, const std::string& variable) {
    const Type* pointee =
        pointer != nullptr && pointer->bare().pointee ? pointer->bare().pointee() : nullptr;
    if (pointee != nullptr && pointee->size > (best_.pointee != nullptr ? best_.pointee->size : 1))
      best_ = {variable, pointee, best_.is_returned};
  }

  // Offers each pointer in this object to which the result was stored.
  void search(const FlowState& state, const Type& type, uint64_t address, const std::string& name,
              std::string_view step) {
    for (const auto& [place, value] : state.stored) {
      if (value != FlowState::kResult || place - address >= type.size) continue;
      const std::vector<Holder> holders = holders_of(type, Bits::of_bytes(place - address));
      if (holders.size() != 1) continue;
      const std::string& path = holders[0].path;
      const bool is_named = !path.empty() && !is_library_name(type.bare().name);
      offer(holders[0].type,
            is_named ? fmt::format("{}{}{}", name, path.starts_with('[') ? "" : step, path) : name);
    }
  }

  void look_at(const FlowState& state) {
    best_.is_returned |= state.is_returning;
    if (state.is_returning) offer(module_.variables().signature_at(call_).result, "");
    const auto read = [&](uint64_t address, std::span<uint8_t> out) {
      const uint64_t word = state.word_at(address);
      std::memcpy(out.data(), &word, std::min(out.size(), sizeof word));
      return std::min(out.size(), sizeof word);
    };
    const Frame frame{.pc = state.pc, .registers = state.registers, .cfa = kFrameAddress};
    std::vector<Variable> variables =
        module_.variables().locals({.frame = frame, .read = read}, "");
    for (const auto& [place, value] : state.stored) {
      if (const Symbol* symbol =
              value == FlowState::kResult ? module_.file().symbol_at(place) : nullptr)
        variables.append_range(
            module_.variables().find_globals(NameQuery(demangled(symbol->name)), call_));
    }
    for (const Variable& variable : variables) {
      if (variable.address) search(state, *variable.type, *variable.address, variable.name, ".");
      const std::optional<uint64_t> word =
          variable.address ? state.word_at(*variable.address) : variable.word();
      if (!word || !variable.type->bare().pointee) continue;
      if (word == FlowState::kResult) offer(variable.type, variable.name);
      search(state, *variable.type->bare().pointee(), *word, variable.name, "->");
    }
  }

  const Module& module_;
  uint64_t call_;
  Receiver best_;
};

}  // namespace

Receiver receiver_of_call(const Module& module, uint64_t pc) {
  // What wraps the allocator in a language's own library does return the block.
  return !module.is_system() && module.has_types() ? ReceiverSearch(module, pc).run()
                                                   : Receiver{.is_returned = module.is_runtime()};
}

}  // namespace padlens
