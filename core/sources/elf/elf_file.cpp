#include "sources/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>

#include <cstdlib>
#include <filesystem>
#include <ranges>

#include "sources/elf/elf_target.h"
#include "sources/elf/sections.h"
#include "support/error.h"
#include "support/files.h"

namespace padlens {
namespace {

namespace fs = std::filesystem;

// In libdwfl's notation: beside the file, in .debug there, and in the system's tree of debug files.
std::string debug_folders(const std::string& sysroot) {
  return sysroot.empty() ? ":.debug:/usr/lib/debug"
                         : fmt::format(":.debug:{}/usr/lib/debug:/usr/lib/debug", sysroot);
}

uint64_t bias_of(Dwfl_Module* module) {
  Dwarf_Addr bias = 0;
  dwfl_module_getelf(module, &bias);
  return bias;
}

void add_folders(std::vector<std::string>& folders, std::string_view list,
                 const std::string& origin) {
  for (const auto part : std::views::split(list, ':')) {
    std::string folder(part.begin(), part.end());
    for (const std::string_view variable : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(variable)) folder.replace(0, variable.size(), origin);
    }
    folders.push_back(folder);
  }
}

}  // namespace

ByteView debug_section(Dwarf* dwarf, std::string_view name) {
  for (const Section& section : sections_of(dwarf_getelf(dwarf))) {
    std::string_view plain = section.name;
    if (plain.ends_with(".dwo")) plain.remove_suffix(4);
    for (const std::string_view prefix : {".debug_", ".zdebug_", ".gnu.debuglto_.debug_"}) {
      // libdw leaves out sections in groups, so we must too.
      if (plain.starts_with(prefix) && plain.substr(prefix.size()) == name &&
          (section.header.sh_flags & (SHF_GROUP | SHF_COMPRESSED)) == 0) {
        return content_of(section.handle);
      }
    }
  }
  return {};
}

ElfFile::ElfFile(std::string path, const DebugInfoOptions& options)
    : path_(std::move(path)),
      debug_folders_(debug_folders(options.sysroot)),
      debug_folders_text_(debug_folders_.data()),
      callbacks_{.find_elf = dwfl_build_id_find_elf,
                 .find_debuginfo = find_debug_file,
                 .section_address = dwfl_offline_section_address,
                 .debuginfo_path = &debug_folders_text_},
      session_(dwfl_begin(&callbacks_), &dwfl_end) {
  FileDescriptor file = open_input(path_);

  note_file_read(path_);
  search_ = {.session = session_.get(), .options = &options, .files_read = &files_read_};
  if (dwfl_report_offline(session_.get(), path_.c_str(), path_.c_str(), file.get()) == nullptr) {
    fail("{} is truncated or damaged: {}.", path_, dwfl_errmsg(-1));
  }
  file.release();
  dwfl_report_end(session_.get(), nullptr, nullptr);
  dwfl_getmodules(
      session_.get(),
      [](Dwfl_Module* module, void** user_data, const char*, Dwarf_Addr, void* self) -> int {
        *user_data = &static_cast<ElfFile*>(self)->search_;
        static_cast<ElfFile*>(self)->modules_.push_back(module);
        return DWARF_CB_OK;
      },
      this, 0);
  Dwarf_Addr bias = 0;
  GElf_Ehdr header;
  if (!modules_.empty()) elf_ = dwfl_module_getelf(modules_.front(), &bias);
  if (gelf_getehdr(elf_, &header) == nullptr) {
    fail("{} is truncated or damaged: {}.", path_, dwfl_errmsg(-1));
  }
  if (header.e_type == ET_CORE) fail("{} is a core dump: name its program, then --core.", path_);
  target_ = &target_of_elf(elf_, header);
  read_layout(header);
}

std::string ElfFile::build_id() const {
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int length = dwfl_module_build_id(modules_.front(), &bits, &address);
  return length > 0 ? hex({bits, static_cast<size_t>(length)}) : "";
}

bool ElfFile::could_start_with(ByteView page) const {
  size_t size = 0;
  const char* image = elf_rawfile(elf_, &size);
  const ByteView start(reinterpret_cast<const uint8_t*>(image), std::min(size, page.size()));
  if (const std::string id = build_id(); !id.empty() && hex(start).find(id) != std::string::npos)
    return hex(page).find(id) != std::string::npos;

  GElf_Ehdr header;
  gelf_getehdr(elf_, &header);
  // A debugger writes breakpoints into code, and the loader writes into data.
  uint64_t constant = header.e_phoff + (uint64_t{header.e_phnum} * header.e_phentsize);
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf_, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD && segment.p_offset == 0 && segment.p_flags == PF_R)
      constant = segment.p_filesz;
  }
  const auto agree = [&](size_t from, size_t to) {
    to = std::min(to, start.size());
    return from >= to || std::equal(&start[from], start.data() + to, &page[from]);
  };
  // The header ends with the count of sections. `strip` changes that, and where their table lies.
  const size_t header_size = gelf_fsize(elf_, ELF_T_EHDR, 1, EV_CURRENT);
  const bool has_same_sections = agree(header_size - 4, header_size);
  return agree(has_same_sections ? 0 : header_size, constant);
}

void ElfFile::read_layout(const GElf_Ehdr& header) {
  layout_.machine = header.e_machine;
  layout_.has_fixed_address = header.e_type == ET_EXEC;
  layout_.is_linked = header.e_type != ET_REL;
  layout_.entry_point = header.e_entry;
  AddressRange range;
  dwfl_module_info(modules_.front(), nullptr, &range.begin, &range.end, nullptr, nullptr, nullptr,
                   nullptr);
  const uint64_t bias = bias_of(modules_.front());
  layout_.extent = {range.begin - bias, range.end - bias};

  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf_, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_DYNAMIC) layout_.dynamic_section = segment.p_vaddr;
    if (segment.p_type == PT_TLS)
      layout_.thread_segment = {.address = segment.p_vaddr,
                                .size = segment.p_memsz,
                                .alignment = std::max<uint64_t>(segment.p_align, 1)};
  }
  for (const Section& section : sections_of(elf_)) {
    if (section.name == ".text" && !layout_.text_address)
      layout_.text_address = section.header.sh_addr;
    if (section.header.sh_type != SHT_DYNAMIC) continue;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(elf_getdata(section.handle, nullptr), i, &entry) != nullptr; ++i) {
      // An entry is two words: its tag and its value.
      if (entry.d_tag == DT_DEBUG)
        layout_.loader_list_slot =
            section.header.sh_addr + (((2 * i) + 1) * uint64_t{target_->pointer_size});
    }
  }
  layout_.is_executable = layout_.has_fixed_address || layout_.loader_list_slot.has_value();
}

const InitialImage& ElfFile::initial_image() {
  if (modules_.size() > 1)
    fail("{} is an archive, so its variables have no addresses. Name one of its object files.",
         path_);
  if (!initial_image_) initial_image_.emplace(elf_, *target_);
  return *initial_image_;
}

std::vector<std::string> ElfFile::needed_libraries() const {
  const std::string origin = fs::absolute(path_).parent_path();
  std::vector<std::string> names;
  std::vector<std::string> folders;
  if (const char* list = std::getenv("LD_LIBRARY_PATH")) add_folders(folders, list, origin);
  for (const Section& section : sections_of(elf_)) {
    if (section.header.sh_type != SHT_DYNAMIC) continue;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(elf_getdata(section.handle, nullptr), i, &entry) != nullptr; ++i) {
      const bool is_path = entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH;
      if (!is_path && entry.d_tag != DT_NEEDED) continue;
      const char* text = elf_strptr(elf_, section.header.sh_link, entry.d_un.d_val);
      if (text != nullptr && is_path) add_folders(folders, text, origin);
      if (text != nullptr && !is_path) names.emplace_back(text);
    }
  }
  // Debian keeps libstdc++'s debug info in a second build of it, under debug/.
  const std::string system = fmt::format("/usr/lib/{}", target_->name);
  folders.insert(folders.end(),
                 {system + "/debug", system, "/usr/local/lib", "/usr/lib64", "/usr/lib"});
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    std::error_code ignored;
    const auto folder = std::ranges::find_if(
        folders, [&](const std::string& at) { return fs::exists(fs::path(at) / name, ignored); });
    if (folder != folders.end()) paths.push_back(fs::path(*folder) / name);
  }
  return paths;
}

std::string ElfFile::why_no_dwarf() const {
  const std::string cause = dwfl_errmsg(-1);
  GElf_Ehdr header;
  if (gelf_getehdr(elf_, &header) != nullptr && header.e_shoff != 0 && sections_of(elf_).empty()) {
    return fmt::format("{} is truncated: its section table is missing.", path_);
  }
  if (has_own_dwarf(elf_)) {
    return fmt::format("the debug info of {} is damaged: {}.", path_, cause);
  }
  GElf_Word checksum = 0;
  const char* link = dwelf_elf_gnu_debuglink(elf_, &checksum);
  if (link == nullptr && build_id().empty())
    return fmt::format("{} has no debug info: build it with -g, and do not strip it.", path_);
  // Either of those leads to a debug file, which a distribution would have.
  const std::string remedy =
      "If it comes from a distribution, install its debug package (PACKAGE-dbgsym, -dbg or "
      "-debuginfo), or name the distribution's debuginfod server in DEBUGINFOD_URLS.";
  if (link == nullptr)
    return fmt::format("{} has no debug info: build it with -g, and do not strip it. {}", path_,
                       remedy);
  return fmt::format(
      "{} is stripped and has no debug info: its debug file {} was not found. {} Otherwise rebuild "
      "it with -g.",
      path_, link, remedy);
}

const std::vector<Symbol>& ElfFile::symbols() {
  if (symbols_) return *symbols_;
  std::vector<Symbol>& symbols = symbols_.emplace();
  const uint64_t bias = bias_of(modules_.front());
  for_each_symbol(modules_.front(),
                  [&](std::string_view name, const GElf_Sym& symbol, uint64_t at) {
                    symbols.push_back({.name = name,
                                       .address = at - bias,
                                       .size = symbol.st_size,
                                       .is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC,
                                       .is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL});
                  });
  // Of several names for one address, the last is used: the widest, then the plainest.
  const auto rank = [](const Symbol& symbol) {
    return std::tuple(symbol.size, !symbol.name.starts_with('_'), symbol.name);
  };
  std::ranges::sort(symbols, [&](const Symbol& a, const Symbol& b) {
    return a.address != b.address ? a.address < b.address : rank(a) < rank(b);
  });
  return symbols;
}

std::optional<uint64_t> ElfFile::thread_offset_of(std::string_view symbol) const {
  const auto add = [&](std::string_view name, const GElf_Sym& entry, uint64_t /*address*/) {
    for (const std::string& spelling : {std::string(name), demangled(name)}) {
      const auto known = thread_offsets_->try_emplace(spelling, entry.st_value).first;
      if (known->second != entry.st_value) known->second.reset();
    }
  };
  if (!thread_offsets_) {
    thread_offsets_.emplace();
    for_each_symbol(modules_.front(), add, {STT_TLS});
  }
  const auto found = thread_offsets_->find(symbol);
  return found != thread_offsets_->end() ? found->second : std::nullopt;
}

ByteView ElfFile::constant_bytes_at(uint64_t address) const {
  // libdwfl would inflate all the debug info to answer. It is needed only to place an object file.
  if (layout().is_linked) {
    GElf_Shdr header;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
      if (gelf_getshdr(section, &header) != nullptr &&
          (header.sh_flags & (SHF_ALLOC | SHF_WRITE)) == SHF_ALLOC &&
          address - header.sh_addr < header.sh_size)
        return content_of(section, address - header.sh_addr);
    }
    return {};
  }
  Dwarf_Addr bias = bias_of(modules_.front());
  Dwarf_Addr offset = address + bias;
  Elf_Scn* section = dwfl_module_address_section(modules_.front(), &offset, &bias);
  GElf_Shdr header;
  const bool is_constant =
      gelf_getshdr(section, &header) != nullptr && (header.sh_flags & SHF_WRITE) == 0;
  return is_constant ? content_of(section, offset) : ByteView();
}

Dwarf* ElfFile::dwarf_of(Dwfl_Module* module, Progress& progress) {
  std::ranges::move(inflate_debug_sections(module, progress), std::back_inserter(inflated_));
  Dwarf_Addr bias = 0;
  return dwfl_module_getdwarf(module, &bias);
}

ByteView ElfFile::section_named(std::string_view name) const { return section_content(elf_, name); }

Vtables& ElfFile::vtables() {
  if (!vtables_) vtables_.emplace(modules_, *target_);
  return *vtables_;
}

}  // namespace padlens
