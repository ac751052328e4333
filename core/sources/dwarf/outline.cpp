#include "sources/dwarf/outline.h"

#include <dwarf.h>

#include "sources/languages.h"
#include "support/hash.h"
#include "support/limits.h"

namespace padlens {
namespace {

constexpr uint32_t kGlobalScope = 0;
constexpr uint32_t kFunctionScope = 1;

}  // namespace

bool is_record_tag(unsigned tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

void Outline::read(Skipper& skipper, const Unit& unit, bool enter_functions) {
  items_.clear();
  has_simple_names_ = false;
  scopes_ = {Scope{}, Scope{.hash = 1, .is_local = true}};
  UnitDie unit_die = skipper.enter(unit);
  const uint64_t code = unit_die[RawDie::kLanguage];
  is_c_ = language_of_code(code) == Language::kC;
  const bool may_be_cxx = code == 0 || language_of_code(code) == Language::kCxx;
  if (!unit_die.has_children) return;
  std::vector<uint32_t> open = {kGlobalScope};
  for (DieAddress at = unit_die.next; !open.empty() && at < unit.end;) {
    const RawDie die = skipper.read(at);
    const uint32_t scope = open.back();
    std::optional<uint32_t> inner;
    switch (die.tag) {
      case 0:
        open.pop_back();
        break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type: {
        const Item& item = add_item(skipper, at, die, scope);
        // In C only clang nests types, anonymous ones, and it writes no sibling links.
        if (is_c_ && die.link(RawDie::kSibling) == nullptr) inner = scope;
        if (!is_c_)
          inner = item.name != nullptr ? add_scope(item.name, item.scope, at) : item.scope;
        break;
      }
      case DW_TAG_variable:
        if (!die.is_declaration && !is_local(scope)) add_item(skipper, at, die, scope);
        if (die.is_declaration && scope != kGlobalScope) add_item(skipper, at, die, scope);
        break;
      case DW_TAG_member:
        if (die.is_declaration) add_item(skipper, at, die, scope);
        break;
      case DW_TAG_typedef:
      case DW_TAG_template_alias:
      case DW_TAG_enumeration_type:
      case DW_TAG_base_type:
        add_item(skipper, at, die, scope);
        break;
      case DW_TAG_template_type_parameter:
      case DW_TAG_template_value_parameter:
      case DW_TAG_GNU_template_template_param:
      case DW_TAG_GNU_template_parameter_pack:
        has_simple_names_ |=
            may_be_cxx && scopes_[scope].record != nullptr && !scopes_[scope].name.ends_with('>');
        break;
      case DW_TAG_variant_part:
        scopes_[scope].has_variants = scopes_[scope].record != nullptr;
        break;
      case DW_TAG_namespace: {
        const char* name = die.text(RawDie::kName);
        inner = add_scope(name != nullptr ? name : "(anonymous namespace)", scope);
        break;
      }
      case DW_TAG_subprogram:
      case DW_TAG_lexical_block:
        if (enter_functions && !(die.is_declaration && is_c_)) inner = kFunctionScope;
        break;
      default:
        break;
    }
    at = inner ? die.next : skipper.after(die);
    if (inner && die.has_children) open.push_back(*inner);
    if (open.size() > limits::kTypeNesting)
      fail("scopes nest more than {} deep", limits::kTypeNesting);
  }
}

const Outline::Item& Outline::add_item(const Skipper& skipper, DieAddress at, const RawDie& die,
                                       uint32_t scope) {
  Item item{at,      die.text(RawDie::kName), scope,
            die.tag, die.is_declaration,      scopes_[scope].has_variants};
  // A definition may stand apart from the declaration that gives its name and scope.
  if (const DieAddress declaration = die.link(RawDie::kSpecification)) {
    if (item.name == nullptr) item.name = skipper.read(declaration).text(RawDie::kName);
    if (const Item* declared = find(declaration)) item.scope = declared->scope;
  }
  return items_.emplace_back(item);
}

uint32_t Outline::add_scope(std::string_view name, uint32_t parent, DieAddress record) {
  scopes_.push_back({name, parent, mix(scopes_[parent].hash, name), is_local(parent), record});
  return scopes_.size() - 1;
}

const Outline::Item* Outline::find(DieAddress die) const {
  const auto found = std::ranges::lower_bound(items_, die, {}, &Item::die);
  return found != items_.end() && found->die == die ? &*found : nullptr;
}

std::string Outline::prefix(uint32_t scope,
                            const std::function<std::string(DieAddress)>& arguments_of) const {
  std::string text;
  for (; scope > kFunctionScope && text.size() < limits::kNameLength;
       scope = scopes_[scope].parent) {
    text.insert(0, "::");
    if (arguments_of && scopes_[scope].record != nullptr)
      text.insert(0, arguments_of(scopes_[scope].record));
    text.insert(0, scopes_[scope].name);
  }
  return text;
}

}  // namespace padlens
