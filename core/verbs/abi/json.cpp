#include "verbs/abi/report.h"

namespace padlens {

Json json_of(const AbiComparison& comparison) {
  Json abis = Json::array();
  for (const AbiComparison::Outcome& outcome : comparison.outcomes) {
    Json entry = {{"abi", outcome.target->name}};
    if (outcome.type == nullptr) {
      entry["declined"] = outcome.problem;
    } else {
      entry.update({{"size", outcome.type->size},
                    {"align", outcome.type->align},
                    {"padding_bits", outcome.type->padding_bits.count()},
                    {"members", Json::array()}});
      for (const Member& member : outcome.type->as_record()->members) {
        entry["members"].push_back({{"name", member.name},
                                    {"bit_offset", member.offset.count()},
                                    {"bit_size", member.size.count()}});
      }
    }
    abis.push_back(std::move(entry));
  }
  return {{"type", comparison.type.name}, {"abis", std::move(abis)}};
}

}  // namespace padlens
