#include "verbs/why/report.h"

namespace padlens {

Json json_of(const Derivation& derivation) {
  const Type& type = derivation.type;
  const Rules rules = type.record->rules.value_or(Rules());
  Json steps = Json::array();
  for (const Derivation::Line& line : derivation.lines) {
    steps.push_back({{"name", line.member->name},
                     {"bit_offset", line.step.offset.count()},
                     {"bit_size", line.member->size.count()},
                     {"own_align", line.step.own_align},
                     {"specified", line.specified},
                     {"effective_align", line.step.effective_align},
                     {"hole_bits", line.hole.count()},
                     {"reason", line.reason},
                     {"misaligned", line.is_misaligned}});
  }
  return {{"type", derivation.name},
          {"abi", type.target->name},
          {"size", type.size},
          {"align", type.align},
          {"rules", derivation.rules},
          {"inferred_pack", rules.packed ? 1 : rules.pack},
          {"aligned_by", derivation.aligned_by},
          {"tail_bits", derivation.tail.count()},
          {"misaligned_cost", type.target->misaligned_cost},
          {"steps", std::move(steps)}};
}

}  // namespace padlens
