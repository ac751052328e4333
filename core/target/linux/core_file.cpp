#include "target/linux/core_file.h"

#include <gelf.h>

#include "sources/elf/elf_target.h"
#include "support/error.h"
#include "target/linux/compressed_core.h"

namespace padlens {
namespace {

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

ElfHandle open_elf(ByteView content) {
  elf_version(EV_CURRENT);
  // libelf only reads from it, though the parameter is not const.
  return {elf_memory(const_cast<char*>(as_chars(content).data()), content.size()), &elf_end};
}

class CoreFile final : public ProcessSource {
 public:
  CoreFile(std::string path, CoreHeaders headers, std::unique_ptr<UnpackedCore> unpacked)
      : path_(std::move(path)),
        unpacked_(std::move(unpacked)),
        file_(path_),
        headers_(std::move(headers)),
        architecture_(architecture_of(headers_.machine, headers_.word_size)) {
    for (const CoreSegment& segment : headers_.notes) read_notes(segment);
  }

  // Through the file and not its mapping, whose pages would count as our memory.
  size_t read(uint64_t address, std::span<uint8_t> out) override {
    const ByteView bytes = mapped(address);
    if (bytes.empty()) return 0;
    return read_at(file_.descriptor(), bytes.data() - file_.bytes().data(),
                   out.first(std::min(out.size(), bytes.size())));
  }

  ByteView mapped(uint64_t address) override {
    const CoreSegment* segment = find_by_address(headers_.memory, address);
    if (segment == nullptr) return {};
    const ByteView whole = content_of(*segment);
    return whole.subspan(std::min<uint64_t>(whole.size(), address - segment->range.begin));
  }

  // What a segment only claims to have is a region of its own, so that a damaged size cannot make a
  // heap look huge.
  std::vector<Region> regions() override {
    std::vector<Region> regions;
    for (const CoreSegment& segment : headers_.memory) {
      const uint64_t dumped_end = segment.range.begin + segment.file_size;
      for (const AddressRange range :
           {AddressRange{segment.range.begin, dumped_end}, {dumped_end, segment.range.end}}) {
        if (range.size() != 0)
          regions.push_back({range, segment.is_writable, segment.is_executable});
      }
    }
    return regions;
  }

  uint64_t truncated_bytes() override {
    uint64_t lost = 0;
    for (const CoreSegment& segment : headers_.memory)
      lost += segment.file_size - content_of(segment).size();
    return lost;
  }

  std::vector<Region> file_mappings() override { return file_mappings_; }
  ProcessInfo info() const override {
    return {.state = ProcessInfo::State::kCore, .core_path = path_};
  }
  const std::vector<ThreadState>& threads() override { return threads_; }
  ByteView auxiliary_vector() const override { return auxiliary_vector_; }

  std::optional<FatalSignal> fatal_signal() const override {
    if (signal_info_.size() < 20) return FatalSignal{.is_described = false};
    // In a siginfo_t, a code of zero or less means that a process sent the signal. Its id follows.
    const auto code = static_cast<int32_t>(number_at(signal_info_, 8, 4));
    const uint64_t sender = number_at(signal_info_, headers_.word_size == 8 ? 16 : 12, 4);
    const bool is_ours = std::ranges::count(threads_, sender, &ThreadState::id) > 0;
    return FatalSignal{.was_sent = code <= 0, .was_sent_by_itself = code == 0 && is_ours};
  }

  std::vector<std::string> warnings() override {
    const uint64_t size = file_.bytes().size();
    if (size >= headers_.whole_size) return {};
    return {fmt::format(
        "the core dump is truncated: it has {} of {}. What is missing shows as unavailable.", size,
        counted(headers_.whole_size, "byte"))};
  }

 private:
  ByteView content_of(const CoreSegment& segment) const {
    const ByteView rest =
        file_.bytes().subspan(std::min<uint64_t>(segment.file_offset, file_.bytes().size()));
    return rest.first(std::min<uint64_t>(rest.size(), segment.file_size));
  }

  uint64_t number_at(ByteView bytes, size_t offset, size_t size) const {
    return offset + size <= bytes.size()
               ? static_cast<uint64_t>(read_unsigned(bytes.subspan(offset, size), headers_.order))
               : 0;
  }

  // A note is the size of its owner's name, that of its content and its type; then those two, each
  // padded to four bytes.
  void read_notes(const CoreSegment& segment) {
    constexpr size_t kHeaderSize = 12;
    for (ByteView rest = content_of(segment); rest.size() >= kHeaderSize;) {
      const uint64_t start = kHeaderSize + round_up(number_at(rest, 0, 4), 4);
      const uint64_t size = number_at(rest, 4, 4);
      if (start + size > rest.size()) return;
      const std::string_view owner = as_chars(rest.subspan(kHeaderSize, start - kHeaderSize));
      if (owner.starts_with("CORE") || owner.starts_with("LINUX"))
        read_note(number_at(rest, 8, 4), rest.subspan(start, size));
      rest = rest.subspan(std::min<uint64_t>(rest.size(), start + round_up(size, 4)));
    }
  }

  void read_note(uint32_t type, ByteView content) {
    if (type == NT_AUXV) auxiliary_vector_ = content;
    if (type == NT_SIGINFO && signal_info_.empty()) signal_info_ = content;
    if (type == NT_FILE) read_file_note(content);
    if (type == NT_PRSTATUS) {
      // The places of pr_pid and pr_reg in a `struct elf_prstatus`.
      const bool is_wide = headers_.word_size == 8;
      threads_.push_back({.id = number_at(content, is_wide ? 32 : 24, 4)});
      content = content.subspan(std::min<size_t>(content.size(), is_wide ? 112 : 72));
      if (architecture_ != nullptr)
        threads_.back().frame = architecture_->frame_from(content, headers_.order);
    }
    // A thread's other register sets follow its status.
    if (!threads_.empty() && threads_.back().frame)
      architecture_->add_extra_registers(type, content, headers_.order, *threads_.back().frame);
  }

  // It holds a count and a page size, then three words for each mapping, then their paths.
  void read_file_note(ByteView note) {
    const size_t word_size = headers_.word_size;
    const auto word = [&](size_t index) { return number_at(note, index * word_size, word_size); };
    const size_t words = note.size() / word_size;
    if (words < 2 || word(0) > (words - 2) / 3) return;
    std::string_view paths = as_chars(note).substr((2 + (3 * word(0))) * word_size);
    for (size_t i = 0; i < word(0); ++i) {
      const std::string_view path = paths.substr(0, paths.find('\0'));
      paths.remove_prefix(std::min(paths.size(), path.size() + 1));
      const AddressRange range{word(2 + (3 * i)), word(3 + (3 * i))};
      // gcore leaves out the segment of code that it does not dump.
      const CoreSegment* segment = find_by_address(headers_.memory, range.begin);
      file_mappings_.push_back({.range = range,
                                .is_executable = segment == nullptr || segment->is_executable,
                                .name = std::string(path)});
    }
    std::ranges::stable_sort(file_mappings_, {},
                             [](const Region& mapping) { return mapping.range.begin; });
  }

  std::string path_;
  std::unique_ptr<UnpackedCore> unpacked_;
  MappedFile file_;
  CoreHeaders headers_;
  const Architecture* architecture_;
  std::vector<ThreadState> threads_;
  std::vector<Region> file_mappings_;
  ByteView auxiliary_vector_;
  ByteView signal_info_;
};

}  // namespace

std::optional<CoreHeaders> read_core_headers(ByteView start) {
  const ElfHandle elf = open_elf(start);
  GElf_Ehdr header;
  size_t count = 0;
  if (gelf_getehdr(elf.get(), &header) == nullptr || header.e_type != ET_CORE ||
      elf_getphdrnum(elf.get(), &count) != 0)
    return std::nullopt;
  CoreHeaders headers{.machine = header.e_machine,
                      .word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8U : 4U,
                      .order = byte_order_of(header)};
  GElf_Phdr entry;
  for (int i = 0; static_cast<size_t>(i) < count && gelf_getphdr(elf.get(), i, &entry) != nullptr;
       ++i) {
    CoreSegment segment{.range = {entry.p_vaddr, entry.p_vaddr + entry.p_memsz},
                        .file_offset = entry.p_offset,
                        .file_size = entry.p_filesz,
                        .is_writable = (entry.p_flags & PF_W) != 0,
                        .is_executable = (entry.p_flags & PF_X) != 0};
    if (entry.p_filesz != 0)
      headers.whole_size = std::max(headers.whole_size, entry.p_offset + entry.p_filesz);
    if (entry.p_type == PT_NOTE) headers.notes.push_back(segment);
    segment.file_size = std::min(entry.p_filesz, entry.p_memsz);
    if (entry.p_type == PT_LOAD && segment.range.begin < segment.range.end)
      headers.memory.push_back(segment);
  }
  if (headers.memory.empty()) return std::nullopt;
  std::ranges::sort(headers.memory, {},
                    [](const CoreSegment& segment) { return segment.range.begin; });
  // Only damage makes segments overlap. Each then ends where the next begins.
  for (size_t i = 1; i < headers.memory.size(); ++i) {
    CoreSegment& earlier = headers.memory[i - 1];
    earlier.range.end = std::min(earlier.range.end, headers.memory[i].range.begin);
    earlier.file_size = std::min(earlier.file_size, earlier.range.size());
  }
  return headers;
}

std::shared_ptr<ProcessSource> open_core(const std::string& path, const ObjectFile& program,
                                         Progress& progress) {
  std::unique_ptr<UnpackedCore> unpacked = unpack_core(path, progress);
  const std::string plain_path = unpacked ? unpacked->path : path;
  std::optional<CoreHeaders> headers = read_core_headers(MappedFile(plain_path).bytes());
  if (!headers && as_chars(MappedFile(path).bytes()).starts_with("MDMP"))
    fail<NeedsDebugger>("{} is a minidump, which only LLDB reads.", path);
  if (!headers) fail("{} is not an ELF core dump, or its headers are damaged.", path);
  const Target& target = program.target();
  if (headers->machine != program.layout().machine || headers->word_size != target.pointer_size ||
      headers->order != target.order)
    fail(
        "the core dump {} is not of this build of the program, which is for {}: it is of another "
        "kind of processor.",
        path, target.name);
  return std::make_shared<CoreFile>(plain_path, std::move(*headers), std::move(unpacked));
}

std::shared_ptr<MemorySource> memory_of_core(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return nullptr;
  std::optional<CoreHeaders> headers = read_core_headers(MappedFile(path).bytes());
  return headers ? std::make_shared<CoreFile>(path, std::move(*headers), nullptr) : nullptr;
}

}  // namespace padlens
