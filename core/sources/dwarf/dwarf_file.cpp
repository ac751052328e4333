// DebugInfo for ELF files: puts the parts of the reader together, and starts them on first use.
#include "sources/dwarf/attributes.h"
#include "sources/dwarf/type_finder.h"
#include "sources/dwarf/variables.h"
#include "sources/elf/call_frames.h"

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

class DwarfFile final : public DebugInfo {
 public:
  DwarfFile(const std::string& path, DebugInfoOptions options)
      : options_(std::move(options)), file_(path, options_) {}

  const std::string& path() const override { return file_.path(); }
  const Target& target() const override { return file_.target(); }
  std::string build_id() const override { return file_.build_id(); }
  bool could_start_with(ByteView page) const override { return file_.could_start_with(page); }
  const std::vector<FileVersion>& files_read() const override { return file_.files_read(); }
  std::optional<uint64_t> text_address() const override { return file_.text_address(); }
  uint64_t thread_storage_size() const override { return file_.thread_storage_size(); }
  AddressRange extent() const override { return file_.extent(); }
  std::vector<std::string> needed_libraries() const override { return file_.needed_libraries(); }
  const std::vector<Symbol>& symbols() override { return file_.symbols(); }
  ByteView constant_bytes_at(uint64_t address) override { return file_.constant_bytes_at(address); }

  std::string why_no_types() override {
    const Units& units = reader().units;
    if (reader().has_types) return "";
    return !units.problems().empty()
               ? units.problems().front()
               : fmt::format("the debug info of {} has no types: build it with -g, not -g1.",
                             path());
  }

  std::vector<std::string> warnings() const override {
    if (!reader_ || reader_->units.all().empty()) return {};
    std::vector<std::string> all = reader_->units.problems();
    if (const std::string& damage = reader_->finder.damage(); !damage.empty()) {
      all.push_back(fmt::format("the debug info of {} is damaged: {}.", path(), damage));
    }
    if (!reader_->types.damage().empty()) all.push_back(*reader_->types.damage().begin());
    return all;
  }

  bool has_incomplete_types() const override {
    return reader_ && reader_->types.has_incomplete_types();
  }

  std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc) override {
    if (const Type* local = pc ? reader().variables.local_type(query.text(), *pc) : nullptr)
      return {{local->name, local}};
    return reader().finder.by_name(query, unit_at(pc));
  }

  const Type* find_sketched(const TypeSketch& sketch, std::optional<uint64_t> pc) override {
    return reader().finder.by_sketch(sketch, unit_at(pc));
  }

  const Type* definition_of(const std::string& name) override {
    return reader().finder.definition_of(name);
  }
  std::vector<FoundType> records() override { return reader().finder.records(); }
  std::vector<std::string> type_names() override { return reader().finder.names(false); }
  std::vector<std::string> variable_names() override { return reader().finder.names(true); }

  std::vector<Variable> find_globals(const NameQuery& query, std::optional<uint64_t> pc) override {
    std::vector<Variable> found;
    for (const Dwarf_Die& die : reader().finder.variables(query, unit_at(pc))) {
      found.push_back(reader().variables.global(die));
    }
    return found;
  }

  std::vector<Variable> globals() override {
    return reader().variables.globals(&Variable::address);
  }

  std::vector<Variable> thread_locals() override {
    if (thread_storage_size() == 0) return {};
    return reader().variables.globals(&Variable::thread_offset);
  }

  std::vector<Variable> locals(const Frame& frame, uint64_t bias) override {
    return reader().variables.locals(frame, bias);
  }

  std::optional<Variable> find_local(std::string_view name, uint64_t pc) override {
    std::vector<Variable> found = reader().variables.locals({.pc = pc}, 0, name);
    return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
  }

  std::vector<FrameSlot> frame_slots(uint64_t pc) override {
    return reader().variables.frame_slots(pc);
  }
  std::optional<FrameRule> frame_rule(uint64_t pc) override { return frame_rule_at(file_, pc); }
  std::optional<int64_t> saved_register_offset(uint64_t pc, unsigned number) override {
    return saved_register_offset_at(file_, pc, number);
  }
  SourceLine line_at(uint64_t pc) override { return reader().variables.line_at(pc); }

  bool is_compiled_code(uint64_t pc) override {
    std::optional<Dwarf_Die> unit = reader().variables.unit_at(pc);
    if (!unit) return false;
    constexpr uint64_t kCxx17 = 0x2a;
    constexpr uint64_t kCxx20 = 0x2b;
    const uint64_t language = number_of(*unit, DW_AT_language).value_or(0);
    return is_c_language(language) || language == DW_LANG_C_plus_plus ||
           language == DW_LANG_C_plus_plus_03 || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14 || language == kCxx17 || language == kCxx20;
  }

 private:
  struct Reader {
    explicit Reader(DwarfFile& owner)
        : units(owner.file_, *owner.options_.progress),
          types(owner.file_, units,
                [&owner](const std::string& name) { return owner.complete(name); }),
          finder(units, types, owner.options_),
          variables(owner.file_, units, types),
          has_types(std::ranges::any_of(units.all(), may_describe_types)) {}

    Units units;
    TypeReader types;
    TypeFinder finder;
    VariableReader variables;
    bool has_types;
  };

  Reader& reader() {
    if (!reader_) reader_ = std::make_unique<Reader>(*this);
    return *reader_;
  }

  std::optional<size_t> unit_at(std::optional<uint64_t> pc) {
    const std::optional<Dwarf_Die> unit = pc ? reader().variables.unit_at(*pc) : std::nullopt;
    return unit ? std::optional(reader().units.index_of(address_of(*unit))) : std::nullopt;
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
  std::unique_ptr<Reader> reader_;
  absl::flat_hash_map<std::string, const Type*> completed_;
};

}  // namespace

std::shared_ptr<DebugInfo> open_debug_info(const std::string& path, DebugInfoOptions options) {
  return std::make_shared<DwarfFile>(path, std::move(options));
}

}  // namespace padlens
