#include "sources/dwarf/fingerprint.h"

#include <dwarf.h>

#include "support/hash.h"
#include "support/huge_pages.h"
#include "support/limits.h"

namespace padlens {

void Fingerprints::reset() {
  for (const Known& known : known_) index_by_offset_[known.offset] = 0;
  known_.clear();
  const auto size = static_cast<size_t>(skipper_.unit().end - skipper_.unit().start);
  if (index_by_offset_.size() >= size) return;
  const size_t room = std::max(size, index_by_offset_.size() * 3 / 2);
  index_by_offset_.clear();
  reserve_large(index_by_offset_, room);
  index_by_offset_.resize(room);
}

inline uint64_t Fingerprints::hash(DieAddress at, bool by_value, unsigned depth) {
  if (at == nullptr) return 0;
  const uint64_t offset = at - skipper_.unit().start;
  uint32_t index = index_by_offset_[offset];
  if (index == 0) {
    known_.push_back({offset, {}});
    index = index_by_offset_[offset] = known_.size();
  }
  const size_t way = by_value ? 1 : 0;
  if (known_[index - 1].hashes[way] == 0) {
    // What a cycle or an endless chain finds: its address, which matches nothing else.
    known_[index - 1].hashes[way] = std::bit_cast<uint64_t>(at);
    if (depth < 2 * limits::kTypeNesting) {
      const uint64_t result = compute(at, by_value, depth + 1);
      known_[index - 1].hashes[way] = result | 1;
    }
  }
  return known_[index - 1].hashes[way];
}

inline uint64_t Fingerprints::own_facts(const RawDie& die) const {
  const uint64_t facts = mix(die.facts, (die.slots[RawDie::kByteSize] << 16) + die.tag);
  const char* name = die.text(RawDie::kName);
  if (name == nullptr) return facts;
  if (die.name_is_inline || !skipper_.unit().sections->strings_are_merged) {
    return mix(facts, std::string_view(name));
  }
  return mix(facts, die.slots[RawDie::kName]);
}

uint64_t Fingerprints::compute(DieAddress at, bool by_value, unsigned depth) {
  RawDie die = skipper_.read(at);
  const bool is_named_kind =
      is_record_tag(die.tag) || die.tag == DW_TAG_typedef || die.tag == DW_TAG_enumeration_type;
  uint64_t scope = 0;
  if (is_named_kind && !outline_.is_c()) {
    if (const Outline::Item* item = outline_.find(at)) scope = outline_.hash_of_scope(item->scope);
  }
  if (is_named_kind && !by_value) {
    // A declaration and a definition are the same to a pointer. One with no name is only itself.
    if (die.text(RawDie::kName) != nullptr) die.facts = 0;
    die.slots[RawDie::kByteSize] = 0;
    return mix(own_facts(die), scope);
  }
  const bool holds_target = die.tag != DW_TAG_pointer_type && die.tag != DW_TAG_reference_type &&
                            die.tag != DW_TAG_rvalue_reference_type &&
                            die.tag != DW_TAG_ptr_to_member_type &&
                            die.tag != DW_TAG_subroutine_type;
  by_value &= holds_target;
  const uint64_t result =
      mix(own_facts(die) + scope, hash(die.link(RawDie::kType), by_value, depth));
  return die.has_children ? with_children(result, die, by_value, depth) : result;
}

uint64_t Fingerprints::with_children(uint64_t result, const RawDie& parent, bool by_value,
                                     unsigned depth) {
  for (DieAddress at = parent.next;;) {
    const RawDie child = skipper_.read(at);
    switch (child.tag) {
      case 0:
        return result;
      case DW_TAG_member:
      case DW_TAG_inheritance:
      case DW_TAG_formal_parameter:
        if (child.is_declaration) break;
        result = mix(result, own_facts(child) + hash(child.link(RawDie::kType), by_value, depth));
        break;
      case DW_TAG_variant_part:
      case DW_TAG_variant:
        result = mix(result, hash(at, by_value, depth));
        break;
      case DW_TAG_subrange_type:
      case DW_TAG_enumerator:
      case DW_TAG_unspecified_parameters:
        result = mix(result, own_facts(child));
        break;
      default:
        break;
    }
    at = skipper_.after(child);
  }
}

}  // namespace padlens
