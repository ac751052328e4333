// Writes a record as source that compiles to a given layout.
//
// The text must stand alone, so it also has what the debug info only implies: the attributes and
// the pack that were inferred, unnamed bit-fields, nested types that members use, and a virtual
// destructor in place of the functions that give the class its vtable pointer. A static_assert on
// the size ends it.
#include "verbs/reorder/source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "abi/hierarchy.h"
#include "output/words.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"
#include "verbs/reorder/rust_source.h"

namespace padlens {
namespace {

std::string_view word_for(Access access) {
  return access == Access::kPublic    ? "public"
         : access == Access::kPrivate ? "private"
                                      : "protected";
}

std::string_view unsigned_type(uint64_t size) {
  return size == 1   ? "unsigned char"
         : size == 2 ? "unsigned short"
         : size == 4 ? "unsigned int"
                     : "unsigned long long";
}

std::string usable(std::string_view name) { return short_type_name(name, Scopes::kAsInSource); }

// gcc repeats the alignment of a type on each member of that type, and on the record around it.
// Under a pack the repeat is all that keeps it, and so it stays.
uint32_t written_alignment(const Member& member, const Rules& rules) {
  const bool is_implied = member.explicit_align == member.type->align && !member.packed &&
                          !rules.packed && rules.pack == 0;
  return is_implied ? 0 : member.explicit_align;
}

uint32_t written_alignment(const Type& record) {
  Type without = record;
  without.explicit_align = 0;
  const std::optional<Rules>& rules = record.record->rules;
  return rules && lay_out({without, record.record->members, *rules}).align == record.align
             ? 0
             : record.explicit_align;
}

std::string enumerator_list(const Type& type) {
  std::vector<std::string> items;
  for (const Enumerator& item : type.enumerators)
    items.push_back(type.is_signed
                        ? fmt::format("{} = {}", item.name, static_cast<int64_t>(item.value))
                        : fmt::format("{} = {}", item.name, item.value));
  return fmt::format("{{ {} }}", fmt::join(items, ", "));
}

enum class Holes : uint8_t { kImplicit, kNamed };

// A type that is only pointed to needs no definition.
enum class Use : uint8_t { kByValue, kThroughPointer };

class Writer {
 public:
  explicit Writer(Holes holes) : names_holes_(holes == Holes::kNamed) {}

  // From the keyword to the closing brace.
  std::string definition(const Type& type, const std::string& name, std::span<const Member> members,
                         const std::vector<bool>& moved, const std::string& indent) {
    const Record& record = *type.record;
    const Rules rules = record.rules.value_or(Rules());
    std::vector<std::string> attributes;
    if (type.target->is_reversed)
      attributes.push_back(fmt::format("scalar_storage_order(\"{}-endian\")",
                                       type.target->order == ByteOrder::kBig ? "big" : "little"));
    if (rules.packed) attributes.emplace_back("packed");
    if (rules.ms_bitfields != type.target->ms_bitfields)
      attributes.emplace_back(rules.ms_bitfields ? "ms_struct" : "gcc_struct");
    if (const uint32_t align = written_alignment(type); align != 0)
      attributes.push_back(fmt::format("aligned({})", align));
    std::string text(record.keyword());
    if (!attributes.empty())
      text += fmt::format(" __attribute__(({}))", fmt::join(attributes, ", "));
    if (!name.empty()) text += " " + name;
    for (const DirectBase& base : record.bases) {
      text += fmt::format("{} {} {}{}", &base == record.bases.data() ? " :" : ",",
                          word_for(base.access), base.is_virtual ? "virtual " : "",
                          usable(base.type->name));
    }
    return text + " {\n" + body(type, members, moved, indent) + indent + "}";
  }

 private:
  std::string body(const Type& type, std::span<const Member> members,
                   const std::vector<bool>& moved, const std::string& outer) {
    const Record& record = *type.record;
    const Rules rules = record.rules.value_or(Rules());
    const std::string indent = outer + "    ";
    const Placement placement = lay_out({type, members, rules});
    std::string text;
    Access access = record.key == RecordKey::kClass ? Access::kPrivate : Access::kPublic;
    const auto enter = [&](Access wanted) {
      if (std::exchange(access, wanted) == wanted) return;
      text += fmt::format("{}{}:\n", outer, word_for(wanted));
    };
    if (!members.empty() && members[0].role == Role::kVtablePointer &&
        record.base_part == nullptr) {
      enter(Access::kPublic);
      text += fmt::format("{}virtual ~{}() {{}}  // Stands for your virtual functions.\n", indent,
                          leaf_name(type.name));
    }
    std::string nested;
    for (const Member& member : members) {
      if (member.is_field())
        declare_nested(*member.type, type.name + "::", Use::kByValue, indent, nested);
    }
    if (!nested.empty()) enter(Access::kPublic);
    text += nested;
    const Member* previous = nullptr;
    for (size_t i = 0; i < members.size(); ++i) {
      const Member& member = members[i];
      if (!member.is_field()) continue;
      enter(member.access);
      if (names_holes_ && !is_overlaid(member)) {
        text += filler(type, previous,
                       free_after(previous, member.unnamed_before, placement.steps[i].first_free),
                       member.offset, indent);
      } else if (member.unnamed_before) {
        text += unnamed(*member.unnamed_before,
                        placement.steps[i].offset - member.unnamed_before->width, indent);
      }
      text += fmt::format("{}{};{}\n", indent, declaration(member, record, indent),
                          i < moved.size() && moved[i]
                              ? fmt::format("  // moved to {}", offset_text(member.offset))
                              : "");
      previous = &member;
    }
    const bool can_name_tail =
        record.base_part == nullptr && (previous == nullptr || !previous->type->bare().is_flexible);
    const Bits data_end = free_after(previous, rules.unnamed_tail, placement.data_end);
    if (names_holes_ && can_name_tail && data_end < type.bits()) {
      text += filler(type, previous, record.is_union() ? Bits() : data_end, type.bits(), indent);
    } else if (rules.unnamed_tail) {
      text += unnamed(*rules.unnamed_tail, placement.data_end - rules.unnamed_tail->width, indent);
    }
    return text;
  }

  // The types of members that the class itself declares, each after those that it needs.
  void declare_nested(const Type& type, const std::string& scope, Use use,
                      const std::string& indent, std::string& out) {
    const bool is_named =
        type.is_typedef || type.record || type.kind == Kind::kEnum || type.kind == Kind::kOpaque;
    const std::string own =
        is_named && type.name.starts_with(scope) ? type.name.substr(scope.size()) : "";
    const bool is_nested = !own.empty() && std::ranges::all_of(own, is_identifier_char);
    if (is_named && !is_nested) return;
    if (type.element != nullptr) declare_nested(*type.element, scope, use, indent, out);
    if (type.pointee && type.name.find(scope) != std::string::npos)
      declare_nested(*type.pointee(), scope, Use::kThroughPointer, indent, out);
    const bool is_defined = type.record ? use == Use::kByValue : type.kind != Kind::kOpaque;
    if (!is_nested || !declared_.emplace(type.name, is_defined).second) return;
    if (!is_defined) {
      out +=
          fmt::format("{}{} {};\n", indent, type.record ? type.record->keyword() : "struct", own);
    } else if (type.is_typedef) {
      out += fmt::format("{}typedef {} {}{};\n", indent, type_prefix(*type.element, indent), own,
                         usable(type.element->spelled_after));
    } else if (type.record) {
      for (const Member& member : type.record->members)
        declare_nested(*member.type, scope, Use::kByValue, indent, out);
      out += fmt::format(
          "{}{};\n", indent,
          Writer(Holes::kImplicit).definition(type, own, type.record->members, {}, indent));
    } else {
      const std::string base = type.underlying != nullptr ? " : " + type.underlying->name : "";
      out += fmt::format("{}enum {}{}{} {};\n", indent, type.is_scoped ? "class " : "", own, base,
                         enumerator_list(type));
    }
  }

  // The engine counts the rest of a bit-field's byte, and unnamed bit-fields, as taken.
  static Bits free_after(const Member* previous, const std::optional<UnnamedBitField>& unnamed,
                         Bits by_engine) {
    if (previous == nullptr) return unnamed ? by_engine - unnamed->width : by_engine;
    return previous->role == Role::kBitField || unnamed
               ? std::min(previous->range().end(), by_engine)
               : by_engine;
  }

  std::string unnamed(const UnnamedBitField& field, Bits at, const std::string& indent) {
    if (field.width.is_zero()) return fmt::format("{}{} : 0;\n", indent, unsigned_type(field.unit));
    // Each byte takes a line.
    unnamed_bytes_ += field.width.ceil_bytes();
    if (unnamed_bytes_ > limits::kRows)
      fail(
          "a record has more than {} bytes that only unnamed bit-fields explain, which is the "
          "limit for its source. Its debug info may be damaged.",
          limits::kRows);
    std::string text;
    for (const Bits end = at + field.width; at < end;) {
      const Bits next = std::min(end, (at + Bits(1)).aligned_to(1));
      text += fmt::format("{}unsigned char : {};\n", indent, (next - at).count());
      at = next;
    }
    return text;
  }

  std::string filler(const Type& type, const Member* previous, Bits from, Bits to,
                     const std::string& indent) {
    std::string text;
    const auto add = [&](std::string_view kind, const std::string& suffix) {
      std::string name;
      do {
        name = fmt::format("padding{}", holes_++);
      } while (find_field(type, name));
      text += fmt::format("{}{} {}{};\n", indent, kind, name, suffix);
    };
    // Under Microsoft's rules only a bit-field of the same size continues a unit.
    const bool in_unit = previous != nullptr && previous->role == Role::kBitField &&
                         type.record->rules.value_or(Rules()).ms_bitfields;
    const uint64_t unit = in_unit ? previous->type->size : 1;
    if (const Bits next = std::min(to, from.aligned_to(std::min<uint64_t>(unit, type.align)));
        from < next) {
      add(unsigned_type(unit), fmt::format(" : {}", (next - from).count()));
      from = next;
    }
    if (from < to && to.floor_bytes() > from.floor_bytes())
      add("unsigned char", fmt::format("[{}]", to.floor_bytes() - from.floor_bytes()));
    if (from < to && to.spare_bits() != 0)
      add("unsigned char", fmt::format(" : {}", to.spare_bits()));
    return text;
  }

  // A type with no name is defined where it is used.
  std::string type_prefix(const Type& declared, const std::string& indent) {
    std::string before = declared.spelled_before;
    const Type* nameless = &declared;
    while (!nameless->is_anonymous && !nameless->is_typedef &&
           (nameless->element != nullptr || nameless->pointee) &&
           before.find("(anonymous ") != std::string::npos) {
      nameless = nameless->element != nullptr ? nameless->element : nameless->pointee();
    }
    const size_t mark = before.find(nameless->name);
    if (!nameless->is_anonymous || mark == std::string::npos) return usable(before);
    std::string text;
    if (nameless->record) {
      text = definition(*nameless, "", nameless->record->members, {}, indent);
      const uint32_t pack = nameless->record->rules.value_or(Rules()).pack;
      if (pack == 1) text += " __attribute__((packed))";
    } else {
      text = fmt::format("enum{} {}", nameless->size < 4 ? " __attribute__((packed))" : "",
                         enumerator_list(*nameless));
    }
    return usable(before.substr(0, mark)) + text +
           usable(before.substr(mark + nameless->name.size()));
  }

  std::string declaration(const Member& member, const Record& record, const std::string& indent) {
    std::string text = record.is_cxx() && member.lends_space ? "[[no_unique_address]] " : "";
    text += type_prefix(*member.type, indent);
    if (!member.name.empty() && !text.ends_with('*') && !text.ends_with('&')) text += ' ';
    text += member.name + usable(member.type->spelled_after);
    if (member.role == Role::kBitField) text += fmt::format(" : {}", member.size.count());
    if (member.packed) text += " __attribute__((packed))";
    if (const uint32_t align = written_alignment(member, record.rules.value_or(Rules()));
        align != 0)
      text += fmt::format(" __attribute__((aligned({})))", align);
    return text;
  }

  bool names_holes_;
  unsigned holes_ = 0;
  uint64_t unnamed_bytes_ = 0;
  std::set<std::pair<std::string, bool>> declared_;  // Each name, and whether it is defined.
};

std::string source_of(const Type& named, std::span<const Member> members,
                      const std::vector<bool>& moved, uint64_t size, Holes holes,
                      Program& program) {
  const Type& type = named.bare();
  const Record& record = *type.record;
  std::string name = usable(type.is_anonymous && named.is_typedef ? named.name
                            : type.is_anonymous                   ? "Anonymous"
                                                                  : type.name);
  const bool is_template = name.ends_with('>');
  std::string scope = name.substr(0, std::max<size_t>(leaf_name(name).data() - name.data(), 2) - 2);
  if (is_template ||
      (!scope.empty() && !program.find_types(NameQuery("::" + scope), std::nullopt).empty()))
    scope.clear();
  if (!scope.empty()) name.erase(0, scope.size() + 2);

  std::string text = record.is_cxx() ? "" : "#include <assert.h>\n\n";
  if (!scope.empty()) text += fmt::format("namespace {} {{\n", scope);
  const uint32_t pack = record.rules.value_or(Rules()).pack;
  if (pack != 0) text += fmt::format("#pragma pack(push, {})\n", pack);
  const std::string definition =
      Writer(holes).definition(type, type.is_anonymous ? "" : name, members, moved, "");
  text += type.is_anonymous ? fmt::format("typedef {} {};\n", definition, name)
                            : fmt::format("{}{};\n", is_template ? "template <> " : "", definition);
  if (pack != 0) text += "#pragma pack(pop)\n";
  const std::string spelled =
      record.is_cxx() || type.is_anonymous ? name : fmt::format("{} {}", record.keyword(), name);
  text += fmt::format("static_assert(sizeof({}) == {}, \"the layout changed\");\n", spelled, size);
  return scope.empty() ? text : text + "}\n";
}

}  // namespace

std::string reordered_source(const Reordering& reordering, Program& program) {
  // Only a saving shows that a Rust struct is repr(C).
  if (!reordering.type.as_record()->is_c_family())
    return reordering.size < reordering.type.size ? rust_source(reordering, false) : "";
  return source_of(reordering.type, reordering.members, reordering.moved, reordering.size,
                   Holes::kImplicit, program);
}

std::string explicit_source(const Type& record, Program& program) {
  derive(record);
  if (record.as_record()->is_in_compilers_order)
    fail("{} is not repr(C), so rustc is free to move its holes.", record.name);
  if (!record.as_record()->is_c_family()) return rust_source(unmoved(record), true);
  return source_of(record, record.as_record()->members, {}, record.size, Holes::kNamed, program);
}

}  // namespace padlens
