#include "abi/common_prefix.h"

namespace padlens {
namespace {

bool is_struct(const Type& type) {
  return type.record && !type.record->is_union() && !type.record->members.empty();
}

// A type, its first member, that one's first member, and so on.
std::vector<const Type*> types_at_start(const Type& type) {
  std::vector<const Type*> chain = {&type.bare()};
  while (is_struct(*chain.back()) && chain.back()->record->members.front().offset.is_zero())
    chain.push_back(&chain.back()->record->members.front().type->bare());
  return chain;
}

// C takes an enum for the integer that holds it, and programs take any pointer for any other.
bool is_compatible(const Type& left, const Type& right) {
  return left.signature == right.signature ||
         (left.is_whole_number() && right.is_whole_number() && left.size == right.size);
}

}  // namespace

void CommonPrefixes::add_union(const Type& type) {
  constexpr size_t kMostAlternatives = 1000;
  if (!type.record || !type.record->is_c_family()) return;
  std::vector<std::vector<const Type*>> chains;
  for (const Member& member : type.record->members) {
    if (chains.size() < kMostAlternatives) chains.push_back(types_at_start(*member.type));
  }
  for (const std::vector<const Type*>& own : chains) {
    for (const std::vector<const Type*>& others : chains) {
      for (const Type* left : own) {
        // From a struct that both begin with, they change together.
        if (std::ranges::contains(others, left)) break;
        for (const Type* right : others) compare(*left, *right, type);
      }
    }
  }
}

void CommonPrefixes::compare(const Type& left, const Type& right, const Type& holder) {
  if (!is_struct(left)) return;
  const std::vector<Member>& members = left.record->members;
  size_t count = is_compatible(*members.front().type, right) ? 1 : 0;
  if (is_struct(right)) {
    const auto [end, ignored] =
        std::ranges::mismatch(members, right.record->members, [](const Member& a, const Member& b) {
          return a.range() == b.range() && is_compatible(*a.type, *b.type);
        });
    count = std::max<size_t>(count, end - members.begin());
  }
  if (count == 0) return;
  if (CommonPrefix& known = longest_[{left.name, left.signature}]; count > known.count)
    known = {count, right.name, holder.name};
}

const CommonPrefix* CommonPrefixes::of(const Type& record) const {
  const auto found = longest_.find({record.bare().name, record.bare().signature});
  return found != longest_.end() ? &found->second : nullptr;
}

}  // namespace padlens
