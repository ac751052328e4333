// DebugInfo for ELF files: puts the parts of the DWARF reader together, and starts them on first
// use.
#include "sources/dwarf/dwarf_file.h"

#include "sources/btf/btf_types.h"
#include "sources/dwarf/attributes.h"
#include "sources/dwarf/call_frames.h"
#include "sources/dwarf/type_finder.h"
#include "sources/dwarf/variables.h"

namespace padlens {
namespace {

bool may_describe_types(const Unit& unit) {
  try {
    Skipper skipper;
    skipper.enter(unit);
    return std::ranges::any_of(
        std::array{DW_TAG_base_type, DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_union_type},
        [&](unsigned tag) { return skipper.may_have(tag); });
  } catch (const Error&) {
    return true;
  }
}

class DwarfFile final : public DebugInfo, private TypeSource {
 public:
  DwarfFile(const std::string& path, DebugInfoOptions options)
      : options_(std::move(options)), file_(path, options_) {}

  ObjectFile& file() override { return file_; }
  // BTF serves where there is no DWARF, as in a stripped kernel or module.
  TypeSource& types() override {
    if (!has_btf_ || reader().has_types) return *this;
    if (!btf_)
      btf_ = std::make_unique<BtfTypes>(
          BtfData::of_section(file_.path(), file_.section_named(".BTF"),
                              file_.section_named(".BTF.base"), file_.section_named(".modinfo")),
          &file_.target());
    return *btf_;
  }
  VariableSource& variables() override { return reader().variables; }
  const CallFrames& call_frames() override { return call_frames_; }

 private:
  std::string why_no_types() override {
    const Units& units = reader().units;
    if (reader().has_types) return "";
    return !units.problems().empty()
               ? units.problems().front()
               : fmt::format("the debug info of {} has no types: build it with -g, not -g1.",
                             file_.path());
  }

  std::vector<std::string> warnings() const override {
    if (!reader_ || reader_->units.all().empty()) return {};
    std::vector<std::string> all = reader_->units.problems();
    if (const std::string& damage = reader_->finder.damage(); !damage.empty()) {
      all.push_back(fmt::format("the debug info of {} is damaged: {}.", file_.path(), damage));
    }
    if (!reader_->types.damage().empty()) all.push_back(*reader_->types.damage().begin());
    return all;
  }

  bool has_incomplete_types() const override {
    return reader_ && reader_->types.has_incomplete_types();
  }

  std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc) override {
    if (const Type* local = pc ? local_type(query.text(), *pc) : nullptr)
      return {{local->name, local}};
    return reader().finder.by_name(query, reader().code.unit_number_at(pc));
  }

  const Type* find_sketched(const TypeSketch& sketch, std::optional<uint64_t> pc) override {
    return reader().finder.by_sketch(sketch, reader().code.unit_number_at(pc));
  }

  const Type* definition_of(const std::string& name) override {
    return reader().finder.definition_of(name);
  }
  std::vector<FoundType> records(NameFilter is_wanted) override {
    return reader().finder.records(is_wanted);
  }
  std::vector<const Type*> unions() override { return reader().finder.unions(); }
  std::vector<FoundType> enums() override { return reader().finder.enums(); }
  std::vector<std::string> type_names() override { return reader().finder.names(false); }

  struct Reader {
    explicit Reader(DwarfFile& owner)
        : units(owner.file_, *owner.options_.progress),
          types(
              owner.file_, units,
              [&owner](const std::string& name) { return owner.complete(name); },
              [this](const std::string& name) { return finder.has_wide_pointer_to(name); }),
          finder(units, types, owner.options_),
          code(units),
          variables(owner.file_, owner.call_frames_, units, code, types, finder),
          has_types(std::ranges::any_of(units.all(), may_describe_types)) {}

    Units units;
    TypeReader types;
    TypeFinder finder;
    CodeIndex code;
    VariableReader variables;
    bool has_types;
  };

  Reader& reader() {
    if (!reader_) reader_ = std::make_unique<Reader>(*this);
    return *reader_;
  }

  // The innermost type of this name that the function at `pc` defines, or null.
  const Type* local_type(std::string_view name, uint64_t pc) {
    std::optional<Dwarf_Die> found;
    for (Dwarf_Die& scope : reader().code.scopes_at(pc)) {
      for_each_child(scope, [&](Dwarf_Die& die) {
        const int tag = tag_of(die);
        if ((is_record_tag(tag) || tag == DW_TAG_typedef) && !has(die, DW_AT_declaration) &&
            text_of(die, DW_AT_name) == name)
          found = die;
      });
    }
    return found ? reader().types.read(*found) : nullptr;
  }

  const Type* complete(const std::string& name) {
    if (const auto known = completed_.find(name); known != completed_.end()) return known->second;
    const Type* type = definition_of(name);
    if (type == nullptr && options_.complete_elsewhere)
      type = options_.complete_elsewhere(name, *this);
    return completed_[name] = type;
  }

  DebugInfoOptions options_;
  ElfFile file_;
  DwarfCallFrames call_frames_{file_};
  bool has_btf_ = !file_.section_named(".BTF").empty();
  std::unique_ptr<BtfTypes> btf_;
  std::unique_ptr<Reader> reader_;
  absl::flat_hash_map<std::string, const Type*> completed_;
};

}  // namespace

std::shared_ptr<DebugInfo> open_elf(const std::string& path, DebugInfoOptions options) {
  return std::make_shared<DwarfFile>(path, std::move(options));
}

}  // namespace padlens
